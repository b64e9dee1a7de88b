---
edpm_volumes_platform:
  packages: [open-iscsi, nvme-cli, kmod]
  multipath_packages: [multipath-tools]
