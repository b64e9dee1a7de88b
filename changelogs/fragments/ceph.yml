---
minor_changes:
  - edpm_ceph_client - gives each user of each Ceph cluster its own libvirt secret, and prints the UUIDs for Cinder.
  - libvirt_secret, libvirt_secret_info - manage and list libvirt secrets, and set a new value in place.
  - rotate_ceph_key - proves new Ceph keys on every host, installs them, and lists the guests that hold old ones.
