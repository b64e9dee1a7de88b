---
- name: Prepare the update
  hosts: &hosts "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  environment: &environment "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    - name: Check the inputs of all hosts
      edpm.compute.internal_preflight:
      run_once: true  # noqa: run-once[task]

    - name: Check the hosts
      ansible.builtin.import_role: {name: edpm.compute.edpm_update, tasks_from: check, rolespec_validate: false}

    - name: Form the batches
      edpm.compute.internal_update: {step: order}
      run_once: true  # noqa: run-once[task]
      register: edpm_update_order

    - name: Put them where the next play's keywords can see them
      ansible.builtin.set_fact:
        edpm_update_batches: "{{ edpm_update_order }}"
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      delegate_facts: true

    - name: Mark a host that is passed over as finished
      edpm.compute.internal_progress: {step: finish}
      when: not edpm_update_checked.roles

- name: Update a batch
  hosts: "{{ hostvars.localhost.edpm_update_batches.hosts | default('!all', true) }}"
  serial: "{{ hostvars.localhost.edpm_update_batches.serial | default(1) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  # Ansible's own ways to halt would leave the rest of a batch with new packages under old processes.
  any_errors_fatal: false
  environment: *environment
  tasks:
    - name: Begin no batch after a failure
      ansible.builtin.meta: end_play
      when: ansible_play_hosts_all | length > ansible_play_hosts | length

    - name: Update and verify the host
      ansible.builtin.import_role: {name: edpm.compute.edpm_update, tasks_from: update, rolespec_validate: false}

    - name: Mark the host as finished, unless the playbook reboot does
      edpm.compute.internal_progress: {step: finish}
      when: not edpm_update_order.reboot
      register: edpm_update_finished

- name: Decide on the reboots
  hosts: *hosts
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Reboot only once every host is updated
      ansible.builtin.set_fact:
        edpm_update_reboots: >-
          {{ edpm_update_order.reboot
             and edpm_update_order.hosts | map('extract', hostvars) | rejectattr('edpm_update_finished', 'defined') | length == 0 }}
      run_once: true  # noqa: run-once[task]

- name: Reboot the hosts that need it
  ansible.builtin.import_playbook: reboot.yml
  when: edpm_update_reboots
