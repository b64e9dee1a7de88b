---
edpm_nova_platform:
  unit: openstack-nova-compute.service
  uid: 162  # The packages give it to the user nova.
  packages: [openstack-nova-compute]
  flavours: {}
  feature_packages:
    rbd: [ceph-common, python3-rbd]
    memcached: [python3-memcached]
    injection: [python3-libguestfs]
    vtpm: []  # libvirt's QEMU driver requires them.
    selinux: [openstack-selinux]  # Without it, virtlogd cannot write an instance's console.log.
  container_packages: [podman]
  ssh_packages: [openssh-clients]
