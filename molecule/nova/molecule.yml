---
scenario:
  name: nova
