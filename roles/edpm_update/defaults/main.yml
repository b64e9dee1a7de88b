---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_update_packages: []
edpm_update_exclude_packages: []
edpm_update_serial: [1, "10%"]
edpm_update_reboot: "{{ false }}"
