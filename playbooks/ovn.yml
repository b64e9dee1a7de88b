---
- name: Connect the compute hosts to OVN
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_ovn]
