---
# The vault_* values belong in group_vars/all.yml, encrypted with ansible-vault. See docs/first-deployment.md.
edpm_nova_transport_url: "rabbit://nova:{{ vault_rabbit_password | urlencode }}@rabbit.example.com/"
edpm_nova_auth_url: https://keystone.example.com:5000/v3
edpm_nova_password: "{{ vault_nova_password }}"

# A directory on the controller with ceph.conf and the keyrings. Without Ceph, give "" and qcow2.
edpm_ceph_client_files_source: "{{ inventory_dir }}/../ceph"
edpm_nova_images_type: rbd

# Live migration needs TLS. examples/make-certificates fills the directory.
edpm_tls_certs_enabled: true
edpm_libvirt_tls_cert_source: "{{ inventory_dir }}/../certificates"
edpm_libvirt_password: "{{ vault_migration_password }}"

edpm_nova_cells_list:
  - name: cell1
    transport_url: "{{ edpm_nova_transport_url }}"
    # urlencode leaves a / as it is.
    database_connection: >-
      mysql+pymysql://nova:{{ vault_database_password | urlencode | replace('/', '%2F') }}@db.example.com/nova_cell1
edpm_nova_cells_restart_command: systemctl restart nova-api nova-scheduler nova-conductor
