---
- name: Check and disable
  ansible.builtin.import_tasks: hold.yml

- name: Empty the host
  ansible.builtin.import_tasks: empty.yml
