---
# With 3 vaulted values, 1 of the inventory, 2 of its rack and 3 of its own, each host has 60 variables. 15 are templates.
cloud_domain: cloud.example.com
ansible_host: "{{ canonical_hostname }}"
canonical_hostname: "{{ inventory_hostname }}.{{ cloud_domain }}"
ctlplane_ip: "10.16.{{ rack }}.{{ slot }}"
edpm_serial: [1, 10%, 100%]

edpm_host_hugepages: {1G: "{{ memory_gb - 32 }}"}
edpm_host_kernel_modules: [nbd, vhost_net]
edpm_host_cpu_governor: performance

edpm_libvirt_daemon_mode: modular
edpm_libvirt_log_outputs: "2:journald"
edpm_libvirt_config: {qemu: {max_files: 32768, max_processes: 131072}}
edpm_libvirt_firewall_sources: [10.16.0.0/16, 10.17.0.0/16]
edpm_libvirt_guests_shutdown_timeout: 600

edpm_ceph_client_files_source: "{{ inventory_dir }}/ceph"
edpm_ceph_client_primary_user: openstack
edpm_ceph_client_private_secrets: true

edpm_nova_transport_url: "rabbit://nova:{{ vault_rabbit_password | urlencode }}@rabbit.{{ cloud_domain }}/"
edpm_nova_rabbit_quorum_queues: true
edpm_nova_auth_url: https://keystone.cloud.example.com:5000/v3
edpm_nova_password: "{{ vault_nova_password }}"
edpm_nova_region_name: north
edpm_nova_interfaces: [internal]
edpm_nova_memcached_servers: [cache-1.cloud.example.com:11211, cache-2.cloud.example.com:11211]
edpm_nova_availability_zone: "north-{{ zone }}"
edpm_nova_cpu_mode: custom
edpm_nova_cpu_models: [Cascadelake-Server-noTSX]
edpm_nova_cpu_model_extra_flags: [pcid, ssbd]
edpm_nova_cpu_dedicated_set: "4-{{ sockets * 64 - 1 }}"
edpm_nova_cpu_shared_set: 0-3
edpm_nova_reserved_host_memory_mb: "{{ [memory_gb * 32, 16384] | min }}"
edpm_nova_images_type: rbd
edpm_nova_rbd_pool: vms
edpm_nova_disk_cachemodes: [network=writeback]
edpm_nova_force_config_drive: true
edpm_nova_resize_to_same_host: true
edpm_nova_vnc_listen: 0.0.0.0
edpm_nova_vnc_proxy_url: https://console.cloud.example.com:6080/vnc_lite.html
edpm_nova_notification_driver: messagingv2
edpm_nova_notification_format: versioned
edpm_nova_usage_audit_period: hour
edpm_nova_report_interval: 20
edpm_nova_debug: false
edpm_nova_config:
  DEFAULT: {cpu_allocation_ratio: 4.0, ram_allocation_ratio: 1.0}
  libvirt: {live_migration_permit_auto_converge: true, num_pcie_ports: 24}
edpm_nova_config_src: "{{ inventory_dir }}/nova"
edpm_nova_migration_address: "10.17.{{ rack }}.{{ slot }}"
edpm_nova_ssh_private_key: "{{ inventory_dir }}/ssh/migration"
edpm_nova_ssh_host_ca: "{{ inventory_dir }}/ssh/host-ca.pub"
edpm_nova_ssh_allowed_networks: [10.17.0.0/16]

edpm_nova_cells_list:
  - name: cell1
    transport_url: "{{ edpm_nova_transport_url }}"
    database_connection: "mysql+pymysql://nova:{{ vault_database_password | urlencode }}@db.{{ cloud_domain }}/cell1"
edpm_nova_cells_restart_command: systemctl restart nova-api nova-scheduler nova-conductor
edpm_nova_cells_wait_timeout: 600
