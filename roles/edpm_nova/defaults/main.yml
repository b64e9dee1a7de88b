---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_nova_rabbit_user: "nova"
edpm_nova_username: "nova"
edpm_nova_project_name: "service"
edpm_nova_user_domain_name: "Default"
edpm_nova_project_domain_name: "Default"
edpm_nova_interfaces: ["internal", "public"]
edpm_nova_send_service_token: "{{ true }}"
edpm_nova_cinder_service_type: "volumev3"
edpm_nova_ca_bundle: "/var/lib/openstack/cacerts/nova/tls-ca-bundle.pem"
edpm_nova_virt_type: "auto"
edpm_nova_images_type: "qcow2"
edpm_nova_rbd_pool: "vms"
edpm_nova_file_injection: "{{ false }}"
edpm_nova_state_path: "/var/lib/nova"
edpm_nova_vnc_enabled: "{{ true }}"
edpm_nova_enabled: "{{ true }}"
edpm_nova_schedulable: "{{ true }}"
edpm_nova_config: {}
edpm_nova_config_src: "/var/lib/openstack/configs/nova"
edpm_nova_allowed_options: []
edpm_nova_adoption_accept: []
edpm_nova_start_timeout: 240
edpm_nova_migration_wait: 240
edpm_nova_control_plane_version: 0
edpm_nova_ssh_port: 22
edpm_nova_ssh_allowed_networks: []
edpm_nova_deployment: "package"
edpm_nova_extra_bind_mounts: []
