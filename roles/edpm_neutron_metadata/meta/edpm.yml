---
order: 60
playbook: neutron_metadata
optional: true
depends_on: [edpm_ovn]
