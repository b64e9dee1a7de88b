---
- name: Read the host's inputs
  edpm.compute.internal_verify:
    step: prepare
  register: edpm_verify_prepared

- name: Gather Ansible's facts, since a variable uses one
  ansible.builtin.setup:
  timeout: "{{ edpm_verify_prepared.timeout }}"
  when: edpm_verify_prepared.needs_facts
