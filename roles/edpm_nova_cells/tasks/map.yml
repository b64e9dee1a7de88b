---
- name: Resolve
  ansible.builtin.import_tasks: resolve.yml

- name: Map the whole batch at once
  when: edpm_nova_cells_resolved.request.control is not none
  run_once: true  # noqa: run-once[task]
  block:
    - name: List the batch's hosts
      edpm.compute.internal_cells:
        step: map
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
      delegate_to: "{{ edpm_nova_cells_resolved.request.control or inventory_hostname }}"
      become: true
      failed_when: false
      changed_when: false
      register: edpm_nova_cells_mapped
      when: edpm_nova_cells_merged.arguments.wait_for_hosts | default([]) | length > 0

    # Each host would otherwise go through the names of the whole batch.
    - name: Index the answer by host
      ansible.builtin.set_fact:
        edpm_nova_cells_new: "{{ {}.fromkeys(edpm_nova_cells_mapped.mapped_hosts | default([]) | map('lower')) }}"
        edpm_nova_cells_missing: "{{ {}.fromkeys(edpm_nova_cells_mapped.missing_hosts | default([])) }}"

- name: Check that the host is mapped
  ansible.builtin.assert:
    that:
      - edpm_nova_cells_mapped.missing_hosts is defined
      - edpm_nova_cells_name not in edpm_nova_cells_missing
    fail_msg: >-
      {{ edpm_nova_cells_name }} is not mapped to a cell.
      {{ edpm_nova_cells_merged.error | default(edpm_nova_cells_mapped.msg) | default('') }}
    quiet: true
  vars:
    edpm_nova_cells_name: "{{ edpm_nova_cells_resolved.request.host_name | trim }}"
  changed_when: edpm_nova_cells_name | lower in edpm_nova_cells_new
  when: edpm_nova_cells_resolved.request.control is not none and edpm_nova_cells_resolved.request.expected
