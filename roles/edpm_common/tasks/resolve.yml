---
- name: Work out what the host should have
  edpm.compute.internal_resolve:
    role: "{{ edpm_common_role }}"
    facts: "{{ edpm_common_survey.facts }}"
  register: edpm_common_resolved
  no_log: true

- name: Stop on bad input
  ansible.builtin.fail:
    msg: "{{ edpm_common_resolved.error }}"
  when: edpm_common_resolved.error is defined
