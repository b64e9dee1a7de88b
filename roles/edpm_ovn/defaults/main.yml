---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_ovn_dbs: []
edpm_ovn_sb_server_port: 6642
edpm_ovn_tls_cert_source: "/var/lib/openstack/certs/ovn/default"
edpm_ovn_config_src: "/var/lib/openstack/configs/ovn"
edpm_ovn_encap_type: "geneve"
edpm_ovn_bridge: "br-int"
edpm_ovn_bridge_mappings: []
edpm_ovn_bridges: {}
edpm_ovn_availability_zones: []
edpm_ovn_remote_probe_interval: 60000
edpm_ovn_ofctrl_wait_before_clear: 8000
edpm_ovn_ovs_external_ids: {}
edpm_ovn_ovs_other_config: {}
edpm_ovn_firewall: "{{ true }}"
edpm_ovn_adoption_accept: []
edpm_ovn_timeout: 120
