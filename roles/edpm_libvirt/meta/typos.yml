---
prefixes: [edpm_libvirt_]
instead:
  edpm_libvirt_service_name: Name that service's files in edpm_libvirt_password_path and edpm_libvirt_tls_cert_src_dir.
  edpm_libvirt_range: Give the bound after each name in edpm_libvirt_packages.
  edpm_libvirt_log_filters: Use edpm_libvirt_log_filters_override.
  edpm_libvirt_log_filters_defaults: Use edpm_libvirt_default_log_filters.
  edpm_libvirt_ceph_path: Secrets are made from edpm_ceph_client_files_source.
  edpm_libvirt_download_*: An install is tried once, and again by the next run.
  edpm_libvirt_old_tripleo_*: Adopt a TripleO host with edpm-ansible first.
