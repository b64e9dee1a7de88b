---
order: 20
playbook: libvirt
optional: false
depends_on: []
unique: [edpm_libvirt_host_uuid]
