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

- name: Take the host out of its cell
  ansible.builtin.import_tasks: unmap.yml

- name: Remove the host's credentials and identity
  edpm.compute.internal_maintenance:
    step: scale_in.wipe
    node: "{{ edpm_scale_in_emptied.node }}"
  become: true
