---
- name: Map the hosts
  ansible.builtin.import_tasks: discover.yml

- name: Check that the host is mapped
  edpm.compute.internal_cells: {step: check}
  when: edpm_nova_cells_resolved.settings is defined
