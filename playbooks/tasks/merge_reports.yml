---
- name: Make one report of those of the execution nodes
  edpm.compute.internal_verify:
    step: merge
  tags: [always]
