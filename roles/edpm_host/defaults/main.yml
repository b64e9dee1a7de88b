---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_host_kvm: "{{ true }}"
edpm_host_kernel_modules: ["nbd"]
edpm_host_hugepages: {}
