---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_libvirt_daemon_mode: "auto"
edpm_libvirt_manage_services: "{{ true }}"
edpm_libvirt_virt_type: "kvm"
edpm_libvirt_config: {}
edpm_libvirt_adoption_accept: []
edpm_libvirt_log_outputs: "3:journald"
edpm_libvirt_default_log_filters: ""
edpm_libvirt_log_filters_override: {}
edpm_libvirt_security_driver: "auto"
edpm_libvirt_hugetlbfs_mounts: []
edpm_libvirt_tls_cert_src_dir: "/var/lib/openstack/certs/libvirt/default"
edpm_libvirt_password_path: "/var/lib/openstack/configs/libvirt/LibvirtPassword"
edpm_libvirt_insecure_tcp: "{{ false }}"
edpm_libvirt_tls_port: 16514
edpm_libvirt_tcp_port: 16509
edpm_libvirt_firewall: "{{ true }}"
edpm_libvirt_firewall_sources: []
edpm_libvirt_job_timeout: 300
edpm_libvirt_guests_shutdown_timeout: 300
edpm_libvirt_guests_parallel_shutdown: 100
