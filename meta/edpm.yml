---
# The roles whose records in edpm-runner each day-two playbook outdates. One that is not listed outdates them all.
outdates:
  drain: []
  reboot: []
  rotate_ceph_key: [edpm_ceph_client, edpm_nova]
  scale_in: []  # It has a host forgotten before it changes that host.
  undrain: []
  verify: []
# Their runs do not wait for each other.
read_only: [verify]
# They have hosts forgotten, of which an execution node may be unable to tell.
forgets: [scale_in]
