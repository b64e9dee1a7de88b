---
prefixes: [edpm_nova_]
instead:
  edpm_nova_service_name: Name that service's files in edpm_nova_config_src and edpm_nova_ca_bundle.
  edpm_nova_config_dest: The configuration is always /etc/nova/nova-edpm.conf.
  edpm_nova_tls_ca_src_dir: Name the bundle, a file on the controller, in edpm_nova_ca_bundle.
  edpm_nova_*_tls_cacert_volumes: Name the bundle, a file on the controller, in edpm_nova_ca_bundle.
  edpm_nova_live_migration_*tls: Migration uses TLS if edpm_libvirt_tls_certs_enabled is true.
  edpm_nova_libvirt_qemu_group: "Set edpm_libvirt_config: {qemu: {group: ...}}."
  edpm_nova_*nvme_cleaner*: The role runs no NVMe cleaner. Run it as a service of your own.
  edpm_nova_compute_*common_volumes: Add mounts with edpm_nova_extra_bind_mounts.
  edpm_nova_image_download_*: A pull is tried once, and again by the next run.
  edpm_nova_old_tripleo_*: Adopt a TripleO host with edpm-ansible first.
