---
- name: Serve metadata to instances
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_neutron_metadata]
