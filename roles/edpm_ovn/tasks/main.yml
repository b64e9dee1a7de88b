---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_ovn}

- name: Configure the chassis, and wait until the southbound database has it
  edpm.compute.internal_apply: {role: edpm_ovn}
  become: true
  when: "'edpm_ovn' in edpm_common_plan.pending"
