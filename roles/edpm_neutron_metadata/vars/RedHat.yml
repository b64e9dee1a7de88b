---
edpm_neutron_metadata_platform:
  packages: [openstack-neutron-ovn-metadata-agent, haproxy]
