---
ctlplane_ip: 10.77.0.39
canonical_hostname: compute-29.lab.example.com
edpm_nova_transport_url: rabbit://lab:lab-password@10.77.0.2/
edpm_nova_auth_url: http://10.77.0.2:5000/v3
edpm_nova_password: lab-password
edpm_nova_region_name: lab
edpm_nova_images_type: qcow2
edpm_nova_start_timeout: 1200
edpm_nova_cells_list:
- name: cell1
  transport_url: rabbit://lab:lab-password@10.77.0.2/
  database_connection: mysql+pymysql://lab:lab-password@10.77.0.2/nova_cell1
edpm_nova_cells_restart_command: /usr/local/bin/restart-nova
edpm_ceph_client_files_source: ''
edpm_nova_config_src: ''
edpm_libvirt_daemon_mode: monolithic
edpm_libvirt_insecure_tcp: true
edpm_nova_deployment: container
edpm_nova_compute_image: localhost/nova-compute:lab
edpm_nova_extra_bind_mounts:
- src: /srv
  dest: /srv
  options: ro
