---
- name: Check that each host was named
  edpm.compute.internal_maintenance:
    playbook: scale_in
    step: names
  run_once: true  # noqa: run-once[task]

- name: Check that the host can be removed
  edpm.compute.internal_maintenance:
    playbook: scale_in
    step: check
  become: true
  register: edpm_scale_in_checked

- name: Keep new instances off the host
  edpm.compute.internal_maintenance:
    playbook: scale_in
    step: disable
