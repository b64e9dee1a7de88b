---
- name: Resolve
  ansible.builtin.import_tasks: resolve.yml

- name: Map the hosts
  ansible.builtin.import_tasks: map_batch.yml
