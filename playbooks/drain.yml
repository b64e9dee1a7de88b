---
# All the hosts are disabled first, so that no instance moves to one that goes next.
- name: Check the hosts, and keep new instances off them
  hosts: &hosts "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  environment: &environment "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    - name: Check and disable
      ansible.builtin.import_role:
        name: edpm.compute.edpm_drain
        tasks_from: hold
        rolespec_validate: false

- name: Empty a host
  hosts: *hosts
  serial: 1
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  environment: *environment
  tasks:
    - name: Empty the host
      ansible.builtin.import_role:
        name: edpm.compute.edpm_drain
        tasks_from: empty
        rolespec_validate: false

    - name: Mark the host as finished
      edpm.compute.internal_progress:
        step: finish
