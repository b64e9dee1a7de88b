---
edpm_neutron_metadata_platform:
  packages: [neutron-ovn-metadata-agent, haproxy]  # The agent needs haproxy, and does not depend on it.
