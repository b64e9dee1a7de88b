---
- name: Tune the compute hosts
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_host]
