---
# The controller's part for hosts that have an execution node. edpm-runner names one step. None connects to these hosts.
- name: Serve the execution nodes
  hosts: all:localhost
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  vars:
    edpm_common_playbook_roles: [edpm_nova_cells]
  tasks:
    # Any other kind of task would need the host's login, which may come from variables of the operator's own play.
    - name: Tell which hosts have a node
      ansible.builtin.meta: end_play
      when: edpm_common_mesh_step == "place" and lookup('edpm.compute.internal_nodes')
      tags: [always]

    - name: Resolve what each node needs
      edpm.compute.internal_export:
      when: edpm_common_mesh_step == "export"
      tags: [always]

    - name: Register the cells, or map the hosts
      ansible.builtin.include_role:
        name: edpm.compute.edpm_nova_cells
        tasks_from: "{{ edpm_common_mesh_step }}"
        apply: {tags: [cells]}
      when: edpm_common_mesh_step in ["register", "map"]
      tags: [cells]

    - name: Mark the host as complete
      edpm.compute.internal_progress:
        step: complete
      when: edpm_common_mesh_step == "map"
      tags: [always]

    # Even a skipped task costs a fork for each host.
    - name: End a day-two playbook
      ansible.builtin.import_tasks: >-
        tasks/{{ {'unmap': 'unmap_hosts', 'merge': 'merge_reports'}.get(edpm_common_mesh_step | default(''), 'nothing') }}.yml
