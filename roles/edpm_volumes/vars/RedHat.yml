---
edpm_volumes_platform:
  packages: [iscsi-initiator-utils, nvme-cli, cryptsetup, kmod]
  multipath_packages: [device-mapper-multipath]
