---
- name: Deploy nova-compute
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_nova]
