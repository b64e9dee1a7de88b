---
scenario:
  name: libvirt
