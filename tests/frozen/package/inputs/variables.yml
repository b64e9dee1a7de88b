---
ctlplane_ip: 10.77.0.39
canonical_hostname: compute-29.lab.example.com
edpm_nova_transport_url: rabbit://lab:lab-password@10.77.0.2/
edpm_nova_auth_url: http://10.77.0.2:5000/v3
edpm_nova_password: lab-password
edpm_nova_region_name: lab
edpm_nova_images_type: rbd
edpm_nova_start_timeout: 1200
edpm_nova_cells_list:
- name: cell1
  transport_url: rabbit://lab:lab-password@10.77.0.2/
  database_connection: mysql+pymysql://lab:lab-password@10.77.0.2/nova_cell1
edpm_nova_cells_restart_command: /usr/local/bin/restart-nova
edpm_tls_certs_enabled: true
edpm_libvirt_tls_cert_source: '{{ frozen_inputs }}/certificates'
edpm_libvirt_password: m1gr@tion pa\ss#word
edpm_host_hugepages:
  2M: 16
edpm_host_cpu_governor: performance
edpm_host_kernel_modules:
- nbd
- vhost_net
edpm_libvirt_config:
  qemu:
    max_files: 4096
edpm_libvirt_firewall_sources:
- 10.77.0.0/24
edpm_ceph_client_files_source: '{{ frozen_inputs }}/ceph'
edpm_ceph_client_private_secrets: true
edpm_nova_config_src: '{{ frozen_inputs }}/nova'
edpm_nova_ca_bundle: '{{ frozen_inputs }}/certificates/compute-29/ca.crt'
edpm_nova_ssh_private_key: '{{ frozen_inputs }}/migration_key'
edpm_nova_ssh_host_ca: '{{ frozen_inputs }}/host_ca.pub'
edpm_nova_ssh_allowed_networks:
- 10.77.0.0/24
edpm_nova_availability_zone: frozen-zone
edpm_nova_reserved_host_memory_mb: 300
edpm_nova_vnc_proxy_url: https://console.example.com:6080/vnc_auto.html
edpm_nova_config:
  workarounds:
    skip_cpu_compare_on_dest: true
edpm_nova_providers:
- identification:
    uuid: $COMPUTE_NODE
  traits:
    additional:
    - CUSTOM_FROZEN
