---
- name: Check the host
  ansible.builtin.import_tasks: check.yml

- name: Update the host
  ansible.builtin.include_tasks: update.yml
  when: edpm_update_checked.roles | length > 0
