---
- name: Check and disable
  ansible.builtin.import_tasks: hold.yml

- name: Empty and remove the host
  ansible.builtin.import_tasks: remove.yml
