---
- name: Gather facts
  ansible.builtin.setup:

- name: Compare the host with its inputs
  edpm.compute.internal_plan:
    roles: "{{ edpm_common_roles }}"
    with_facts: true
  become: true
  register: edpm_common_plan
