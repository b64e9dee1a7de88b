---
edpm_volumes_platform:
  packages: [open-iscsi, nvme-cli, cryptsetup-bin, kmod]
  multipath_packages: [multipath-tools]
