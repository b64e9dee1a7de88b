---
order: 50
playbook: ovn
optional: true
depends_on: []
needed_by: [edpm_nova]
unique: [edpm_ovn_chassis_name, edpm_ovn_encap_ip]
