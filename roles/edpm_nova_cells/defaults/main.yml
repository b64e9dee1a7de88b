---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_nova_cells_list: []
edpm_nova_cells_purge: "{{ false }}"
edpm_nova_cells_sync_database: "{{ true }}"
edpm_nova_cells_nova_manage: "nova-manage"
edpm_nova_cells_wait_timeout: 300
