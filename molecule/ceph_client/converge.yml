---
- name: Converge
  ansible.builtin.import_playbook: edpm.compute.ceph_client
