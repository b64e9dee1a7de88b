---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_reboot_strategy: "auto"
edpm_reboot_serial: [1]
edpm_reboot_shutdown_guests: "{{ false }}"
edpm_reboot_drain_timeout: 3600
edpm_reboot_timeout: 1200
