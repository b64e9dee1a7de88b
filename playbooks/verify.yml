---
- name: Verify the compute hosts
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    - name: Verify
      ansible.builtin.import_role:
        name: edpm.compute.edpm_verify
        rolespec_validate: false
      tags: [always]
