---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ceph_client}

# Not in check mode: a login with a pending key makes Ceph drop the user's old key.
- name: Try each key that would replace one on the host
  edpm.compute.internal_ceph_probe:
    clusters: "{{ edpm_common_resolved.wanted.replacements }}"
    timeout: "{{ edpm_common_resolved.wanted.probe_timeout }}"
    need_answer: false
  become: true
  when: edpm_common_resolved.wanted.replacements | length > 0 and not ansible_check_mode

- name: Install the secrets and files
  ansible.builtin.import_tasks: install.yml
  when: edpm_common_resolved.wanted.needed
