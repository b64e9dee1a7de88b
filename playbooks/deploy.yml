---
- name: Deploy compute nodes
  ansible.builtin.import_playbook: internal_rollout.yml
  vars:
    edpm_common_playbook_roles: [edpm_host, edpm_libvirt, edpm_ceph_client, edpm_nova, edpm_nova_cells]
