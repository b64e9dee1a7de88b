---
scenario:
  name: ceph_client
