---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_volumes}

- name: Name the host for iSCSI and NVMe-oF, and run iscsid and multipathd
  edpm.compute.internal_apply: {role: edpm_volumes}
  become: true
  when: "'edpm_volumes' in edpm_common_plan.pending"
