---
edpm_ceph_client_platform:
  packages: [ceph-common, python3-libvirt, qemu-kvm-block-rbd]
