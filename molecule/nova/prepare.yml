---
- name: Give the host a cell to report to
  hosts: compute
  gather_facts: false
  tasks:
    - name: Register the cells
      ansible.builtin.import_role:
        name: edpm.compute.edpm_nova_cells
        tasks_from: register
