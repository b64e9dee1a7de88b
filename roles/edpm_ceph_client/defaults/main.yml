---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_ceph_client_files_source: "/etc/ceph"
edpm_ceph_client_exclude_users: ["admin"]
edpm_ceph_client_secret_uuids: {}
edpm_ceph_client_private_secrets: "{{ false }}"
edpm_ceph_client_force_purge: "{{ false }}"
edpm_ceph_client_retiring_users: []
edpm_ceph_client_require_monitors: "{{ true }}"
edpm_ceph_client_probe_timeout: 30
