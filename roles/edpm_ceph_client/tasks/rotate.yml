---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ceph_client}

- name: Prove that each key opens its cluster
  edpm.compute.internal_apply: {role: edpm_ceph_client, step: prove_all_keys}
  become: true

- name: Install the secrets and files
  ansible.builtin.import_tasks: install.yml
  become: true
  when: "'edpm_ceph_client' in edpm_common_plan.pending"

- name: Find the guests that hold an old key
  edpm.compute.internal_apply: {role: edpm_ceph_client, step: find_holders}
  become: true
  register: edpm_ceph_client_old_keys

- name: Show the guests that hold an old key
  ansible.builtin.debug:
    msg: "{{ edpm_ceph_client_old_keys.holders or 'No guest on this host holds an old key.' }}"
  when: edpm_ceph_client_old_keys.holders is defined
