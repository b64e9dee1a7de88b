---
- name: Map at once all the batch's hosts that went through resolve.yml
  run_once: true  # noqa: run-once[task]
  block:
    - name: List the batch's hosts
      edpm.compute.internal_cells: {step: map}
      register: edpm_nova_cells_merged
      no_log: true

    # A failure or a change here would be put down to the wrong hosts, so the next task gives each its own.
    - name: Discover the hosts
      edpm.compute.nova_cell_register:
        wait_for_hosts: "{{ edpm_nova_cells_merged.arguments.wait_for_hosts }}"
        wait_timeout: "{{ edpm_nova_cells_merged.arguments.wait_timeout }}"
        nova_manage: "{{ edpm_nova_cells_merged.arguments.nova_manage }}"
        config_file: "{{ edpm_nova_cells_merged.arguments.config_file | default(omit) }}"
      # Ansible wants a name here even when it skips the task.
      delegate_to: "{{ edpm_nova_cells_merged.control | default(inventory_hostname) }}"
      become: true
      failed_when: false
      changed_when: false
      register: edpm_nova_cells_mapped
      when: edpm_nova_cells_merged.control is defined
