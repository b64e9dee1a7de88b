---
- name: Check that each host was named
  edpm.compute.internal_maintenance:
    step: scale_in.names
  run_once: true  # noqa: run-once[task]

- name: Check that the host can be removed
  edpm.compute.internal_maintenance:
    step: scale_in.check
  become: true
  register: edpm_scale_in_checked

- name: Keep new instances off the host
  edpm.compute.internal_maintenance:
    step: scale_in.disable
