---
- name: Work out what the host asks of the control plane
  edpm.compute.internal_cells:
    step: resolve
  register: edpm_nova_cells_resolved
  no_log: true

- name: Resolve with facts, or stop on bad input
  ansible.builtin.include_tasks: resolve_again.yml
  when: edpm_nova_cells_resolved.error is defined
