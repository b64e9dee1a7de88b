---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_host}

- name: Set the kernel modules, huge pages and CPU governor
  edpm.compute.internal_apply: {role: edpm_host}
  become: true
  register: edpm_host_result
  # A playbook that uses the role on its own may read the result.
  when: "'edpm_host' in edpm_common_plan.pending or edpm_common_playbook_roles is not defined"
