---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_nova}

- name: Configure nova-compute, and wait until Nova sees it as up
  edpm.compute.internal_apply: {role: edpm_nova}
  when: "'edpm_nova' in edpm_common_plan.pending"
  become: true
