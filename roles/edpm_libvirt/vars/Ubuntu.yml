---
edpm_libvirt_platform:
  daemons: [libvirtd, virtlogd, virtlockd]
