---
# As host.yml, in one module: the rollout has gathered the facts and surveyed the host.
- name: Check the canary
  edpm.compute.internal_verify:
    step: inspect
    roles: "{{ edpm_common_roles }}"
    facts: "{{ edpm_common_survey.facts }}"
  become: true
  register: edpm_verify_inspected

- name: Conclude
  ansible.builtin.import_tasks: conclude.yml
  vars:
    edpm_verify_findings: "{{ edpm_verify_inspected.findings }}"
