---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ceph_client}

- name: Install the secrets and files
  ansible.builtin.import_tasks: install.yml
  when: edpm_common_resolved.wanted.needed
