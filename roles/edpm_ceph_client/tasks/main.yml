---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ceph_client}

- name: Deploy the Ceph client
  when:
    - "'edpm_ceph_client' in edpm_common_plan.pending"
    - lookup('edpm.compute.internal_wanted', 'edpm_ceph_client', 'needed')
  become: true
  block:
    - name: Try each new cluster, and each key that would replace one on the host
      edpm.compute.internal_apply: {role: edpm_ceph_client, step: try_new_keys}

    - name: Install the secrets and files
      ansible.builtin.import_tasks: install.yml
