---
- name: Apply {{ edpm_common_next }}
  ansible.builtin.include_role:
    name: edpm.compute.{{ edpm_common_next }}
    rolespec_validate: false
  when: edpm_common_next in edpm_common_plan.pending
