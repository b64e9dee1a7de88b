---
- name: Put drained hosts back
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    - name: Verify the host, and put it back
      ansible.builtin.import_role:
        name: edpm.compute.edpm_drain
        tasks_from: undrain
        rolespec_validate: false

    - name: Mark the host as finished
      edpm.compute.internal_progress:
        step: finish
