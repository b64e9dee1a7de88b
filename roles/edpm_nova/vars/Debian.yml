---
edpm_nova_platform:
  unit: nova-compute.service
  uid: 64060  # The packages give it to the user nova.
  packages: [nova-compute, genisoimage]
  # These conflict, and differ only in a file that is not read, so whichever is installed stays.
  flavours: {kvm: nova-compute-kvm, qemu: nova-compute-qemu}
  feature_packages:
    rbd: [ceph-common, python3-rbd]
    memcached: [python3-memcache]
    injection: [python3-guestfs]
    vtpm: [swtpm-tools]
    selinux: []
  # QEMU on the host needs the last two, which otherwise come with Nova's packages.
  container_packages: [podman, ovmf, swtpm]
  ssh_packages: [openssh-client]
