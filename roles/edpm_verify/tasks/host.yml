---
- name: Gather facts if a variable needs them
  ansible.builtin.import_tasks: facts.yml

- name: Check the host
  edpm.compute.internal_verify: {step: alone}
  become: true
