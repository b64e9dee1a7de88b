---
order: 40
playbook: volumes
optional: true
depends_on: []
needed_by: [edpm_nova]
unique: [edpm_volumes_initiator_name, edpm_volumes_host_nqn]
