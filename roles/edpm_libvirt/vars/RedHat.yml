---
edpm_libvirt_platform:
  packages:
    always: [libvirt-daemon, libvirt-daemon-config-nwfilter, libvirt-client, python3-libvirt, qemu-img]
    tls: [cyrus-sasl, cyrus-sasl-scram]
    firewall: [nftables]
    virtlockd: [libvirt-daemon-lock]
    lockd: [libvirt-daemon-plugin-lockd]
  emulators:
    # The family has no libvirt-daemon-qemu: its one QEMU also emulates.
    kvm:
      any: [libvirt-daemon-kvm]
    qemu:
      any: [libvirt-daemon-kvm]
  # What those packages bring.
  daemons: [libvirtd, virtqemud, virtproxyd, virtsecretd, virtnodedevd, virtnwfilterd, virtstoraged, virtlogd, virtlockd]
  guests_file: /etc/sysconfig/libvirt-guests
  qemu_group: qemu
