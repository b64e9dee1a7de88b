---
- name: Deploy the Ceph client
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_ceph_client]
