---
edpm_ovn_platform:
  packages: [openvswitch-switch, ovn-host, iproute2]
  switch_unit: openvswitch-switch.service
  boot_unit: ovn-host.service
