---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_scale_in_drain: "{{ false }}"
edpm_scale_in_drain_timeout: 3600
edpm_scale_in_dead: "{{ false }}"
