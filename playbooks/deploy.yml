---
- name: Deploy compute nodes
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: []  # All of them.
