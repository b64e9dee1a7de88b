---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ceph_client}

- name: Stop if there is no key
  ansible.builtin.fail:
    msg: There is no Ceph key to rotate. Set edpm_ceph_client_files_source to the folder with the new keyrings.
  when: edpm_common_resolved.wanted.users | length == 0

# Not in check mode: a login with a pending key makes Ceph drop the user's old key.
- name: Prove that each key opens its cluster
  edpm.compute.internal_ceph_probe:
    clusters: "{{ edpm_common_resolved.wanted.clusters }}"
    timeout: "{{ edpm_common_resolved.wanted.probe_timeout }}"
  become: true
  when: not ansible_check_mode

- name: Install the secrets and files
  ansible.builtin.import_tasks: install.yml

- name: Find the guests that hold an old key
  edpm.compute.internal_ceph_holders:
    users: "{{ edpm_common_resolved.wanted.users }}"
  become: true
  register: edpm_ceph_client_old_keys
  when: edpm_common_resolved.wanted.libvirt_ready or not ansible_check_mode

- name: Show the guests that hold an old key
  ansible.builtin.debug:
    msg: "{{ edpm_ceph_client_old_keys.holders or 'No guest on this host holds an old key.' }}"
  when: edpm_ceph_client_old_keys is not skipped
