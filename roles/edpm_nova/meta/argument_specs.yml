---
argument_specs:
  main:
    short_description: Deploy nova-compute
    description:
      - Configures and starts nova-compute, and ends when the control plane sees it as up with its resource provider.
      - A variable with no default writes nothing until it is set, so that Nova's own default holds.
    options:
      edpm_nova_transport_url:
        description:
          - The URL of the cell's message broker, with its password percent-encoded.
          - Give this or O(edpm_nova_rabbit_hosts).
        type: str
        no_log: true
      edpm_nova_rabbit_hosts:
        description: The cell's brokers, each a name or an address, with or without a port.
        type: list
        elements: str
      edpm_nova_rabbit_user:
        description: The user on the brokers of O(edpm_nova_rabbit_hosts).
        type: str
        default: nova
      edpm_nova_rabbit_password:
        description: That user's password, as it is. Nova cannot log in with one that holds a slash.
        type: str
        no_log: true
      edpm_nova_rabbit_vhost:
        description: The virtual host on those brokers, if not their default one.
        type: str
      edpm_nova_rabbit_tls:
        description: Reach the brokers over TLS. Written as C([oslo_messaging_rabbit] ssl).
        type: bool
      edpm_nova_rabbit_quorum_queues:
        description: Use quorum queues. It must be as on the control plane. Written as C(rabbit_quorum_queue).
        type: bool
      edpm_nova_rabbit_transient_quorum_queues:
        description: Use quorum queues for replies and fanouts too. Written as C(rabbit_transient_quorum_queue).
        type: bool

      edpm_nova_auth_url:
        description: Keystone's URL.
        type: str
      edpm_nova_username:
        description: Nova's user in Keystone. It needs the roles admin and service.
        type: str
        default: nova
      edpm_nova_password:
        description: That user's password.
        type: str
        no_log: true
      edpm_nova_project_name:
        description: That user's project.
        type: str
        default: service
      edpm_nova_user_domain_name:
        description: The user's domain.
        type: str
        default: Default
      edpm_nova_project_domain_name:
        description: The project's domain.
        type: str
        default: Default
      edpm_nova_region_name:
        description: The region of the endpoints to use.
        type: str
      edpm_nova_interfaces:
        description: The kinds of endpoint to use, the most wanted first. Cinder and Barbican are looked up by the first alone.
        type: list
        elements: str
        choices: [internal, public, admin]
        default: [internal, public]
      edpm_nova_send_service_token:
        description: Send Nova's own token beside the user's. Cinder refuses to detach volumes without it.
        type: bool
        default: true
      edpm_nova_placement_url:
        description: Placement's URL, in place of the catalog's.
        type: str
      edpm_nova_glance_url:
        description: Glance's URL, in place of the catalog's.
        type: str
      edpm_nova_neutron_url:
        description: Neutron's URL, in place of the catalog's.
        type: str
      edpm_nova_cinder_url:
        description: Cinder's URL, in place of the catalog's. It may hold V(%(project_id\)s).
        type: str
      edpm_nova_cinder_service_type:
        description: Cinder's type in the catalog.
        type: str
        default: volumev3
      edpm_nova_ca_bundle:
        description: A PEM file on the controller with the authorities of the APIs and the brokers.
        type: path
        default: /var/lib/openstack/cacerts/nova/tls-ca-bundle.pem
      edpm_nova_memcached_servers:
        description: The memcached servers for Nova's cache, each as C(host:port).
        type: list
        elements: str

      edpm_nova_virt_type:
        description:
          - The hypervisor.
          - V(auto) is V(kvm) on a host that has C(/dev/kvm), unless C(edpm_libvirt_virt_type) is V(qemu).
        type: str
        choices: [auto, kvm, qemu]
        default: auto
      edpm_nova_cpu_mode:
        description: The CPU that guests see. It is V(custom) if O(edpm_nova_cpu_models) is set.
        type: str
        choices: [host-model, host-passthrough, custom, none]
      edpm_nova_cpu_models:
        description: The CPU models for the mode V(custom), the plainest first.
        type: list
        elements: str
      edpm_nova_cpu_model_extra_flags:
        description: CPU flags to add (C(+pcid)) or to take away (C(-hle)).
        type: list
        elements: str
      edpm_nova_cpu_dedicated_set:
        description: The host's CPUs for pinned guests, such as V(4-15,^8).
        type: raw
      edpm_nova_cpu_shared_set:
        description: The host's CPUs for other guests, and for emulator threads.
        type: raw
      edpm_nova_pci_device_specs:
        description: The PCI devices that guests may have. Each map becomes a C([pci] device_spec).
        type: list
        elements: dict
      edpm_nova_pci_aliases:
        description: The names by which flavors ask for PCI devices. Each map becomes a C([pci] alias).
        type: list
        elements: dict
      edpm_nova_reserved_host_memory_mb:
        description: Memory that guests do not get, in MiB.
        type: int
      edpm_nova_reserved_huge_pages:
        description: Huge pages that guests do not get.
        type: list
        elements: dict
        options:
          node: {description: The NUMA node., type: int, required: true}
          size: {description: The size of a page in KiB or with a unit such as V(1GB)., type: raw, required: true}
          count: {description: The number of pages., type: int, required: true}
      edpm_nova_providers:
        description: Custom inventories and traits, as the list C(providers) of Nova's C(provider.yaml).
        type: list
        elements: dict

      edpm_nova_images_type:
        description: Where instances' disks are. V(rbd) is Ceph, as the primary user of the role edpm_ceph_client.
        type: str
        choices: [qcow2, raw, flat, rbd]
        default: qcow2
      edpm_nova_rbd_pool:
        description: The Ceph pool of instances' disks.
        type: str
        default: vms
      edpm_nova_rbd_cluster:
        description: The Ceph cluster of instances' disks. Needed only where the host has several.
        type: str
      edpm_nova_disk_cachemodes:
        description:
          - QEMU's cache mode for each kind of disk, such as V(file=none).
          - By default Ceph's disks have V(network=writeback), and local ones Nova's choice, which bypasses the cache.
        type: list
        elements: str
      edpm_nova_file_injection:
        description: Write keys and passwords into local disks with libguestfs. Refused with disks in Ceph.
        type: bool
        default: false
      edpm_nova_force_config_drive:
        description: Give every instance a config drive.
        type: bool
      edpm_nova_config_drive_format:
        description: The file system of config drives. Nova has deprecated the choice, and keeps V(iso9660).
        type: str
        choices: [iso9660, vfat]
      edpm_nova_image_cache_max_age:
        description: The seconds for which an unused image stays in the host's cache.
        type: int
      edpm_nova_state_path:
        description: The host's directory for instances and C(compute_id). It must be the same on hosts that swap guests.
        type: str
        default: /var/lib/nova
      edpm_nova_resize_to_same_host:
        description: Written as C(allow_resize_to_same_host). Nova's API decides this, so it needs the option too.
        type: bool

      edpm_nova_vnc_enabled:
        description: Give instances a VNC console.
        type: bool
        default: true
      edpm_nova_vnc_listen:
        description: The address on which consoles listen. By default, the host's control plane address.
        type: str
      edpm_nova_vnc_proxy_address:
        description: The address at which the proxy reaches this host. By default, the host's control plane address.
        type: str
      edpm_nova_vnc_proxy_url:
        description: The noVNC proxy's URL as users see it, such as V(https://vnc.example.com/vnc_lite.html).
        type: str
      edpm_nova_availability_zone:
        description: The host's zone. The host joins an aggregate of that name, which is made if need be.
        type: str
      edpm_nova_notification_driver:
        description: Where notifications go.
        type: str
        choices: [noop, messagingv2, messaging, log]
      edpm_nova_notification_transport_url:
        description: The URL of the broker for notifications, if not the cell's.
        type: str
        no_log: true
      edpm_nova_notification_format:
        description: The kind of notifications to send.
        type: str
        choices: [unversioned, versioned, both]
      edpm_nova_notify_on_state_change:
        description: The changes of an instance that send a notification.
        type: str
        choices: [vm_state, vm_and_task_state]
      edpm_nova_usage_audit_period:
        description: Turns the usage audit on, with this period, such as V(hour) or V(month@15).
        type: str
      edpm_nova_report_interval:
        description: The seconds between the service's reports. Keep it well under the control plane's C(service_down_time).
        type: int
      edpm_nova_debug:
        description: Log at the debug level.
        type: bool
      edpm_nova_use_syslog:
        description: Log to syslog too.
        type: bool
      edpm_nova_syslog_facility:
        description: The syslog facility, such as V(LOG_LOCAL0).
        type: str
      edpm_nova_enabled:
        description: Whether nova-compute runs. If false it is installed and configured, but stopped, also after a boot.
        type: bool
        default: true
      edpm_nova_schedulable:
        description:
          - If false, the service runs but is disabled in Nova, so that no new instance comes to the host.
          - A service that someone else disabled is never enabled.
        type: bool
        default: true

      edpm_nova_config:
        description:
          - Any other options, as a map from section to option to value. It wins over all else.
          - Values are literal text, booleans, numbers, lists or maps. V(null) takes an option away.
        type: dict
        default: {}
        no_log: true
      edpm_nova_config_src:
        description:
          - A directory on the controller with C(*nova*.conf), C(provider*.yaml), and the key C(ssh-privatekey).
          - The C(.conf) files are read in order of name, and win over the named variables.
        type: path
        default: /var/lib/openstack/configs/nova
      edpm_nova_allowed_options:
        description: Options to write without any check, each as C(section.option).
        type: list
        elements: str
        default: []
      edpm_nova_adoption_accept:
        description:
          - What may change when a nova-compute that someone else set up is adopted, although instances depend on it.
          - Each entry is a C(section.option), V(deployment), V(providers) or V(configuration). The run that stops names them.
        type: list
        elements: str
        default: []
      edpm_nova_compute_id:
        description: The hypervisor's UUID, for a reinstalled host. It is written only where the host has none.
        type: str
      edpm_nova_start_timeout:
        description: The seconds that nova-compute has to come up. Allow for two reports after its start.
        type: int
        default: 240
      edpm_nova_migration_wait:
        description:
          - The seconds that a restart waits for the host's builds, migrations and other operations, before the host fails.
          - V(-1) restarts without looking, which breaks any that is under way.
        type: int
        default: 240

      edpm_nova_control_plane_version:
        description:
          - The major version of Nova that the control plane runs, such as V(32).
          - The playbook update needs it only for a new release that Nova's API gives no sign of.
        type: int
        default: 0

      edpm_nova_migration_address:
        description:
          - The name or address at which peers reach this host for migrations.
          - By default, its name for live migration and its control plane address for cold migration.
        type: str
      edpm_nova_ssh_private_key:
        description:
          - A file on the controller with the key that all hosts share for cold migration and resize.
          - By default, C(ssh-privatekey) in O(edpm_nova_config_src). With no key, SSH is not set up.
        type: path
      edpm_nova_ssh_host_ca:
        description: A file on the controller with the public keys of the authorities that sign the peers' host keys.
        type: path
      edpm_nova_ssh_known_hosts:
        description:
          - A known_hosts file on the controller that lists the peers.
          - The host's own C(/etc/ssh/ssh_known_hosts) is trusted as well.
        type: path
      edpm_nova_ssh_port:
        description: The port of the peers' SSH servers.
        type: int
        default: 22
      edpm_nova_ssh_allowed_networks:
        description: The networks from which the migration key may log in. By default, any.
        type: list
        elements: str
        default: []

      edpm_nova_deployment:
        description: Whether nova-compute comes from the distribution's packages, or runs under podman.
        type: str
        choices: [package, container]
        default: package
      edpm_nova_compute_image:
        description:
          - The container's image. It needs C(nova-compute) and C(python3) on its path, and a user C(nova).
          - Name it by digest. A tag is pulled on every run, and its host is never skipped.
        type: str
      edpm_nova_extra_bind_mounts:
        description: More of the host's files and directories for the container.
        type: list
        elements: dict
        default: []
        options:
          src: {description: The path on the host., type: str, required: true}
          dest: {description: The path in the container., type: str, required: true}
          options: {description: The mount's options as podman takes them., type: str, default: ro}
