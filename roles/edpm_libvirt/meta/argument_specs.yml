---
argument_specs:
  main:
    short_description: Install and configure libvirt without disturbing its guests
    description:
      - Manages libvirt's packages, daemons, sockets, configuration, certificates and firewall rules, and the order
        in which Nova, the guests and libvirt stop when the host does.
    options:
      edpm_libvirt_daemon_mode:
        description: Which daemons to run. V(auto) takes the modular ones where the host has them.
        type: str
        choices: [auto, modular, monolithic]
        default: auto
      edpm_libvirt_manage_services:
        description: If false, the role writes the configuration, and touches no unit and loads no firewall rule.
        type: bool
        default: true
      edpm_libvirt_services:
        description:
          - The daemons whose sockets are opened. By default, all that the host has. The others are left as they are.
          - Those without which no guest runs are always included, and those of the other mode never.
        type: list
        elements: str
        choices:
          - libvirtd
          - virtqemud
          - virtproxyd
          - virtsecretd
          - virtnodedevd
          - virtnwfilterd
          - virtstoraged
          - virtnetworkd
          - virtinterfaced
          - virtlogd
          - virtlockd
      edpm_libvirt_packages:
        description: The packages to install, in place of those that the role chooses. None is ever upgraded.
        type: list
        elements: str
      edpm_libvirt_virt_type:
        description: Chooses QEMU's packages, V(kvm) for the host's own architecture and V(qemu) for emulation.
        type: str
        choices: [kvm, qemu]
        default: kvm
      edpm_libvirt_config:
        description:
          - A map from file to setting to value. A file is a daemon's name, or V(qemu). These win over the role's own settings.
          - Settings for libvirtd also reach the modular daemons, and those for virtqemud and virtproxyd also reach libvirtd.
        type: dict
        default: {}
      edpm_libvirt_adoption_accept:
        description:
          - What may be lost when a libvirt that someone else set up is adopted, although guests or peers depend on it.
          - Each entry is a C(file.setting), V(tls), V(tcp) or V(libvirt-guests). The run that stops names them.
        type: list
        elements: str
        default: []
      edpm_libvirt_log_outputs:
        description: Where every daemon logs, in libvirt's syntax.
        type: str
        default: "3:journald"
      edpm_libvirt_default_log_filters:
        description: Every daemon's log filters, such as V(1:qemu 3:object).
        type: str
        default: ""
      edpm_libvirt_log_filters_override:
        description: A map from daemon to the log filters that it has instead.
        type: dict
        default: {}
      edpm_libvirt_security_driver:
        description: What confines the guests. V(auto) takes SELinux or AppArmor, whichever is active on the host.
        type: str
        choices: [auto, selinux, apparmor, none]
        default: auto
      edpm_libvirt_hugetlbfs_mounts:
        description: The hugetlbfs mounts that guests may use. By default, all that libvirt finds when it starts.
        type: list
        elements: str
        default: []
      edpm_libvirt_host_uuid:
        description: The host's UUID. By default the one in its libvirt files is kept, and a host with none gets a new one.
        type: str
      edpm_libvirt_tls_certs_enabled:
        description: Whether migration and VNC use TLS. By default, the value of C(edpm_tls_certs_enabled).
        type: bool
      edpm_libvirt_tls_cert_source:
        description:
          - A directory on the controller. It holds one for each host, under its inventory name or its full name,
            with C(tls.crt), C(tls.key) and C(ca.crt).
          - Or it holds the files themselves, as openstack-operator mounts them, each with the full name and a hyphen in front.
        type: path
      edpm_libvirt_tls_cert_src_dir:
        description: The directory on the host that holds those three files, if C(edpm_libvirt_tls_cert_source) is not set.
        type: str
        default: /var/lib/openstack/certs/libvirt/default
      edpm_libvirt_password:
        description: The password that hosts migrate with under TLS. It must be the same on all of them.
        type: str
        no_log: true
      edpm_libvirt_password_path:
        description: A file on the controller that holds that password, if C(edpm_libvirt_password) is not set.
        type: path
        default: /var/lib/openstack/configs/libvirt/LibvirtPassword
      edpm_libvirt_insecure_tcp:
        description: Listen on plain TCP with no authentication. Whoever reaches the port is root on the host.
        type: bool
        default: false
      edpm_libvirt_listen_address:
        description: The IP address that the TLS and TCP sockets listen on. By default, all of the host's.
        type: str
      edpm_libvirt_tls_port:
        description: The port of the TLS socket.
        type: int
        default: 16514
      edpm_libvirt_tcp_port:
        description: The port of the plain TCP socket.
        type: int
        default: 16509
      edpm_libvirt_firewall:
        description: Whether to keep an nftables table for the ports of VNC, migration and the sockets, and to open them in firewalld.
        type: bool
        default: true
      edpm_libvirt_firewall_sources:
        description: The addresses and networks that may connect to those ports. If empty, all may.
        type: list
        elements: str
        default: []
      edpm_libvirt_job_timeout:
        description: Seconds to wait for migrations and saves to end before a daemon is restarted. Then the run fails.
        type: int
        default: 300
      edpm_libvirt_guests_shutdown_timeout:
        description: Seconds that the guests get to shut down when the host does.
        type: int
        default: 300
      edpm_libvirt_guests_parallel_shutdown:
        description: How many guests shut down at a time when the host does.
        type: int
        default: 100
