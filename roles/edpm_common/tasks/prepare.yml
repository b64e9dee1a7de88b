---
# Leaves the arguments of the tasks of edpm_common_role in edpm_common_resolved.wanted.
- name: Survey the host, unless the playbook did so for all its roles
  ansible.builtin.include_tasks: survey.yml
  when: edpm_common_role not in edpm_common_roles | default([])

- name: Resolve
  ansible.builtin.import_tasks: resolve.yml

- name: Install packages
  ansible.builtin.include_tasks: install.yml
  when: edpm_common_resolved.missing_packages | length > 0
