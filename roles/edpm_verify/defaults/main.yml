---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_verify_migration_group: "default"
edpm_verify_peers: 2
edpm_verify_certificate_days: 30
edpm_verify_ignore: []
edpm_verify_timeout: 180
edpm_verify_canary: "{{ true }}"
