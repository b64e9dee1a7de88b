---
- name: Tell edpm-runner what was found
  edpm.compute.internal_progress:
    step: verified
    findings: "{{ edpm_verify_findings }}"
  when: edpm_verify_findings | length > 0

- name: Fail a host that has findings
  edpm.compute.internal_verify:
    step: conclude
    findings: "{{ edpm_verify_findings }}"
  when: edpm_verify_findings | length > 0
