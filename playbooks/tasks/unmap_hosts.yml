---
# What is left of scale_in once an execution node is through with the host.
- name: Find the control host
  edpm.compute.internal_maintenance:
    step: scale_in.locate
  register: edpm_scale_in_checked

- name: Take the host out of its cell
  ansible.builtin.import_role: {name: edpm.compute.edpm_scale_in, tasks_from: unmap, rolespec_validate: false}

- name: Mark the host as finished
  edpm.compute.internal_progress:
    step: finish
  tags: [always]
