---
- name: Move the instances away
  edpm.compute.internal_maintenance:
    step: drain.empty
    node: "{{ edpm_drain_disabled.node }}"
  become: true
