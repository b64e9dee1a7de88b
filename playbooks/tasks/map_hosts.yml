---
- name: Map the hosts to their cells
  ansible.builtin.import_role: {name: edpm.compute.edpm_nova_cells, tasks_from: map_batch, rolespec_validate: false}
