---
- name: Remove a host mapping that outlived its service
  edpm.compute.nova_cell_register:
    absent_hosts: ["{{ edpm_scale_in_checked.name }}"]
    nova_manage: "{{ edpm_scale_in_checked.nova_manage }}"
    config_file: "{{ edpm_scale_in_checked.config_file or omit }}"
  # Ansible wants a name here even when it skips the task.
  delegate_to: "{{ edpm_scale_in_checked.control_host or inventory_hostname }}"
  become: true
  when: edpm_scale_in_checked.control_host is not none
