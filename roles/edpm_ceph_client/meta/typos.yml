---
prefixes: [edpm_ceph_client_]
instead:
  edpm_ceph_client_*config_home: Ceph's files always go to /etc/ceph.
