---
- name: Do nothing
  block: []
