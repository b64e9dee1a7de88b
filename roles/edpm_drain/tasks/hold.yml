---
- name: Check that each host was named
  edpm.compute.internal_maintenance:
    step: drain.names
  run_once: true  # noqa: run-once[task]

- name: Check that the host can be emptied
  edpm.compute.internal_maintenance:
    step: drain.check
  become: true
  register: edpm_drain_checked

- name: Ask Placement whether the other hosts have room
  edpm.compute.internal_maintenance:
    step: drain.room
  run_once: true  # noqa: run-once[task]
  when: ansible_check_mode

- name: Keep new instances off the host
  edpm.compute.internal_maintenance:
    step: drain.disable
    node: "{{ edpm_drain_checked.node }}"
  become: true
  register: edpm_drain_disabled
