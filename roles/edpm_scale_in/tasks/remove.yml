---
- name: Move the instances away
  edpm.compute.internal_maintenance:
    step: scale_in.empty
    node: "{{ edpm_scale_in_checked.node }}"
  become: true
  register: edpm_scale_in_emptied

# Before the host changes, so that no deployment skips a host that a killed run left half removed.
- name: Delete the runner's records
  edpm.compute.internal_progress:
    step: forget

- name: Stop nova-compute, and delete its service and resource providers
  edpm.compute.internal_maintenance:
    step: scale_in.remove
    node: "{{ edpm_scale_in_emptied.node }}"
  become: true

- name: Remove a host mapping that outlived its service
  edpm.compute.nova_cell_register:
    absent_hosts: ["{{ edpm_scale_in_checked.name }}"]
    nova_manage: "{{ edpm_scale_in_checked.nova_manage }}"
    config_file: "{{ edpm_scale_in_checked.config_file or omit }}"
  # Ansible wants a name here even when it skips the task.
  delegate_to: "{{ edpm_scale_in_checked.control_host or inventory_hostname }}"
  become: true
  when: edpm_scale_in_checked.control_host is not none

- name: Remove the host's credentials and identity
  edpm.compute.internal_maintenance:
    step: scale_in.wipe
    node: "{{ edpm_scale_in_emptied.node }}"
  become: true
