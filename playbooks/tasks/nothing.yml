---
# What internal_rollout.yml imports in place of the cells' tasks. Ansible warns of an empty file.
- name: Do nothing
  block: []
