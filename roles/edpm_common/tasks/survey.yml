---
- name: Check the inputs
  edpm.compute.internal_resolve:
    roles: "{{ edpm_common_roles | default([edpm_common_role]) }}"
  register: edpm_common_checked

- name: Look at the host
  edpm.compute.internal_survey:
    questions: "{{ edpm_common_checked.questions }}"
  become: true
  register: edpm_common_survey
