---
- name: Gather Ansible's facts, since a variable uses one
  ansible.builtin.setup:
  when: edpm_nova_cells_resolved.needs_facts

- name: Work out what the host asks of the control plane, with facts
  edpm.compute.internal_cells:
    step: resolve
  register: edpm_nova_cells_resolved
  no_log: true

- name: Stop on bad input
  ansible.builtin.fail:
    msg: "{{ edpm_nova_cells_resolved.error }}"
  when: edpm_nova_cells_resolved.error is defined
