---
- name: Let the compute hosts attach volumes
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_volumes]
