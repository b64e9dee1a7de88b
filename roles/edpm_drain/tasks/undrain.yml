---
- name: Ask whether the host is drained
  edpm.compute.internal_maintenance:
    step: drain.find
  become: true
  register: edpm_drain_found

- name: Verify the host
  ansible.builtin.include_role:
    name: edpm.compute.edpm_verify
    tasks_from: host
    rolespec_validate: false
  when: edpm_drain_found.drained

- name: Start the instances that were shut down, and give the service its earlier state
  edpm.compute.internal_maintenance:
    step: drain.restore
    node: "{{ edpm_drain_found.node }}"
  become: true
  when: edpm_drain_found.drained
