---
- name: Check that the host answers, and has been deployed
  edpm.compute.internal_update: {step: check}
  become: true
  register: edpm_update_checked
