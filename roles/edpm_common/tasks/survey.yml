---
- name: Check the inputs
  edpm.compute.internal_resolve:
    roles: &roles "{{ (edpm_common_roles | default([]) + [edpm_common_role | default(none)]) | select | unique }}"
  register: edpm_common_checked

- name: Gather Ansible's facts, since a variable uses one
  ansible.builtin.setup:
  when: edpm_common_checked.needs_facts is defined

- name: Check the inputs that use facts
  edpm.compute.internal_resolve:
    roles: *roles
    gathered: true
  register: edpm_common_rechecked
  when: edpm_common_checked.needs_facts is defined

- name: Look at the host
  edpm.compute.internal_survey:
    questions: "{{ edpm_common_checked.questions | default(edpm_common_rechecked.questions) }}"
  become: true
  register: edpm_common_survey
