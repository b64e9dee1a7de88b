---
order: 20
playbook: libvirt
optional: false
depends_on: []
