---
- name: Register the cells
  ansible.builtin.import_tasks: register.yml

- name: Map the hosts
  ansible.builtin.import_tasks: map_batch.yml
