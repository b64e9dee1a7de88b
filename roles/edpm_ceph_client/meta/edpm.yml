---
order: 30
playbook: ceph_client
optional: false
depends_on: [edpm_libvirt]
prepares_for: [edpm_libvirt]
