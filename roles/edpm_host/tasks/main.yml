---
- name: Prepare
  ansible.builtin.import_role:
    name: edpm.compute.edpm_common
    tasks_from: prepare
  vars:
    edpm_common_role: edpm_host

- name: Set the kernel modules, huge pages and CPU governor
  edpm.compute.internal_host:
    modules: "{{ edpm_common_resolved.wanted.modules }}"
    pools: "{{ edpm_common_resolved.wanted.pools }}"
    governor: "{{ edpm_common_resolved.wanted.governor }}"
    files: "{{ edpm_common_resolved.wanted.files }}"
    notes: "{{ edpm_common_resolved.wanted.notes }}"
  become: true
  register: edpm_host_result

- name: Look at the host again, so that the next roles see KVM
  ansible.builtin.include_role:
    name: edpm.compute.edpm_common
    tasks_from: survey
    rolespec_validate: false
  vars:
    edpm_common_role: edpm_host
  when: edpm_host_result.loaded | select('match', 'kvm') | length > 0
