---
- name: Resolve the host's cells
  ansible.builtin.import_role: {name: edpm.compute.edpm_nova_cells, tasks_from: resolve, rolespec_validate: false}
  when: "'edpm_nova_cells' in edpm_common_reached.roles"

- name: Register the cells
  ansible.builtin.import_role: {name: edpm.compute.edpm_nova_cells, tasks_from: register_batch, rolespec_validate: false}

- name: Ask which hosts are mapped already, so that they need no further task
  ansible.builtin.import_role: {name: edpm.compute.edpm_nova_cells, tasks_from: discover, rolespec_validate: false}
  check_mode: true
  when: ansible_play_hosts | length > 1
