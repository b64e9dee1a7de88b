---
scenario:
  name: cells
