---
argument_specs:
  main:
    short_description: Run Open vSwitch and ovn-controller without cutting guests off
    description:
      - It is part of deploy and verify where C(edpm_optional_roles) names C(ovn).
    options:
      edpm_ovn_dbs:
        description: The names or addresses of the southbound database's servers.
        type: list
        elements: str
        default: []
      edpm_ovn_sb_server_port:
        description: Their port.
        type: int
        default: 6642
      edpm_ovn_protocol:
        description: Their protocol. By default V(ssl) if O(edpm_ovn_tls_enabled) is true.
        type: str
        choices: [tcp, ssl]
      edpm_ovn_tls_enabled:
        description: Whether the southbound database needs TLS. By default, C(edpm_tls_certs_enabled).
        type: bool
      edpm_ovn_tls_cert_source:
        description: A directory on the controller with each host's certificate, laid out as C(edpm_libvirt_tls_cert_source) is.
        type: path
        default: /var/lib/openstack/certs/ovn/default
      edpm_ovn_config_src:
        description: A directory on the controller. Its C(ovsdb-config) is a YAML map of external IDs, such as C(ovn-remote), which win over variables.
        type: path
        default: /var/lib/openstack/configs/ovn
      edpm_ovn_chassis_name:
        description: The chassis's name, its C(system-id). By default a chassis keeps its own, and a new one gets a UUID.
        type: str
      edpm_ovn_encap_ip:
        description: The host's end of the tunnels. By default C(tenant_ip), or else C(ctlplane_ip).
        type: str
      edpm_ovn_encap_type:
        description: The kind of the tunnels.
        type: str
        choices: [geneve, vxlan]
        default: geneve
      edpm_ovn_bridge:
        description: The integration bridge.
        type: str
        default: br-int
      edpm_ovn_bridge_mappings:
        description: Each provider network with its bridge, such as V(datacentre:br-ex). The bridge must exist, or be in O(edpm_ovn_bridges).
        type: list
        elements: str
        default: []
      edpm_ovn_bridges:
        description:
          - The bridges to create, each with a list of interfaces. An interface that has an address is refused.
          - No bridge or port is ever removed.
        type: dict
        default: {}
      edpm_enable_chassis_gw:
        description: Whether the host may be the gateway of routers.
        type: bool
        default: false
      edpm_ovn_availability_zones:
        description: The chassis's availability zones.
        type: list
        elements: str
        default: []
      edpm_ovn_remote_probe_interval:
        description: Milliseconds of silence after which ovn-controller probes the database.
        type: int
        default: 60000
      edpm_ovn_ofctrl_wait_before_clear:
        description: Milliseconds for which a restarted ovn-controller leaves the old flows, while it computes new ones.
        type: int
        default: 8000
      edpm_ovn_ovs_external_ids:
        description: More of Open vSwitch's C(external_ids), which win over the role's. A key that leaves the map is removed.
        type: dict
        default: {}
      edpm_ovn_ovs_other_config:
        description: Keys of Open vSwitch's C(other_config). Those that ovs-vswitchd reads only as it starts need a reboot.
        type: dict
        default: {}
      edpm_ovn_firewall:
        description: Whether to open the tunnels' port, in nftables and in firewalld.
        type: bool
        default: true
      edpm_ovn_adoption_accept:
        description: The external IDs that may change on a chassis that someone else set up, or under guests.
        type: list
        elements: str
        default: []
      edpm_ovn_timeout:
        description: Seconds to wait for the chassis to be connected.
        type: int
        default: 120
