---
edpm_libvirt_platform:
  packages:
    always: [libvirt-daemon-system, libvirt-clients, python3-libvirt, qemu-utils, qemu-block-extra]
    tls: [sasl2-bin, libsasl2-modules]
    firewall: [nftables]
    virtlockd: [libvirt-daemon-lock]
    lockd: [libvirt-daemon-plugin-lockd]
  emulators:
    kvm:
      x86_64: [qemu-system-x86]
      aarch64: [qemu-system-arm]
      ppc64le: [qemu-system-ppc]
    qemu:
      any: [qemu-system]
  # What those packages bring.
  daemons: [libvirtd, virtlogd]
  guests_file: /etc/default/libvirt-guests
  qemu_group: libvirt-qemu
