---
# Where nothing was pending, the module that planned has checked the host too.
- name: Check the canary
  edpm.compute.internal_verify:
    step: canary
  become: true
  register: edpm_verify_inspected
  when: edpm_common_plan.findings is not defined

- name: Conclude
  ansible.builtin.import_tasks: conclude.yml
  vars:
    edpm_verify_findings: "{{ edpm_common_plan.findings | default(edpm_verify_inspected.findings) }}"
