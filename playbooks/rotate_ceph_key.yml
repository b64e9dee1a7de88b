---
# All hosts go in one batch, so that each has proved the keys before any installs them.
- name: Rotate Ceph keys
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  max_fail_percentage: 0
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    - name: Prove the keys, install them, and list the guests that hold old ones
      ansible.builtin.import_role:
        name: edpm.compute.edpm_ceph_client
        tasks_from: rotate
        rolespec_validate: false
