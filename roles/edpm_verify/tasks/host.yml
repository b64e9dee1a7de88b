---
- name: Gather facts if a variable needs them
  ansible.builtin.import_tasks: facts.yml

- name: Check the host
  edpm.compute.internal_verify:
    step: inspect
  become: true
  register: edpm_verify_inspected

- name: Conclude
  ansible.builtin.import_tasks: conclude.yml
  vars:
    edpm_verify_findings: "{{ edpm_verify_inspected.findings }}"
