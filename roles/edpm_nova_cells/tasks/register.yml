---
- name: Resolve
  ansible.builtin.import_tasks: resolve.yml

- name: Register the cells
  ansible.builtin.import_tasks: register_batch.yml
