---
- name: Register the cells and map the hosts
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_nova_cells]
