---
edpm_ovn_platform:
  packages: [openvswitch, ovn-host, iproute]
  switch_unit: openvswitch.service
  boot_unit: ovn-controller.service
