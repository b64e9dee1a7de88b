---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_neutron_metadata}

- name: Configure the metadata agent, and wait until it answers
  edpm.compute.internal_apply: {role: edpm_neutron_metadata}
  become: true
  when: "'edpm_neutron_metadata' in edpm_common_plan.pending"
