---
minor_changes:
  - The command ``edpm-runner`` plans a large fleet with each template compiled once, and each shared value and file read once.
  - The role ``edpm_ceph_client`` saves a round trip on a host whose Ceph files are as wanted.
