---
- name: Converge
  ansible.builtin.import_playbook: edpm.compute.nova
