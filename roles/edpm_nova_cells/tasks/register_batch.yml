---
- name: Register at once the cells of all the hosts that went through resolve.yml
  run_once: true  # noqa: run-once[task]
  block:
    - name: Merge the hosts' cells
      edpm.compute.internal_cells: {step: register}
      register: edpm_nova_cells_merged
      no_log: true

    - name: Stop if the hosts disagree
      ansible.builtin.fail:
        msg: "{{ edpm_nova_cells_merged.error }}"
      when: edpm_nova_cells_merged.error is defined

    - name: Register the cells on the control host
      edpm.compute.nova_cell_register:
        cells: "{{ edpm_nova_cells_merged.arguments.cells }}"
        purge: "{{ edpm_nova_cells_merged.arguments.purge }}"
        keep: "{{ edpm_nova_cells_merged.arguments.keep }}"
        sync_database: "{{ edpm_nova_cells_merged.arguments.sync_database }}"
        restart_command: "{{ edpm_nova_cells_merged.arguments.restart_command | default(omit) }}"
        nova_manage: "{{ edpm_nova_cells_merged.arguments.nova_manage }}"
        config_file: "{{ edpm_nova_cells_merged.arguments.config_file | default(omit) }}"
      # Ansible wants a name here even when it skips the task.
      delegate_to: "{{ edpm_nova_cells_merged.control | default(inventory_hostname) }}"
      become: true
      when: edpm_nova_cells_merged.control is defined
