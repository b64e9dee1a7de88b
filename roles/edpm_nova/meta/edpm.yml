---
order: 80
playbook: nova
optional: false
depends_on: [edpm_host, edpm_libvirt, edpm_ceph_client]
unique: [edpm_nova_compute_id, edpm_nova_migration_address]
