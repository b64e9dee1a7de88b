---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_drain_timeout: 3600
edpm_drain_heed_metadata: "{{ true }}"
