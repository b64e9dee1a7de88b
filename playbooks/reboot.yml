---
- name: Find the hosts that need a reboot
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  environment: &environment "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tasks:
    # Each host is verified against its edpm_verify_roles after its reboot, too late to learn of a bad input.
    - name: Check the inputs of all hosts
      edpm.compute.internal_preflight:
      run_once: true  # noqa: run-once[task]

    - name: Choose the hosts
      ansible.builtin.import_role:
        name: edpm.compute.edpm_reboot
        tasks_from: choose
        rolespec_validate: false

    - name: Mark a host that needs nothing as finished
      edpm.compute.internal_progress:
        step: finish
      when: inventory_hostname not in edpm_reboot_order.hosts

    # A play's keywords cannot see a host's variables, so the next play finds them on localhost.
    - name: Form the batches
      ansible.builtin.set_fact:
        edpm_reboot_batches: {hosts: "{{ edpm_reboot_order.hosts or '!all' }}", serial: "{{ edpm_reboot_order.serial }}"}
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      delegate_facts: true

- name: Reboot a batch
  hosts: "{{ hostvars.localhost.edpm_reboot_batches.hosts | default('!all') }}"
  serial: "{{ hostvars.localhost.edpm_reboot_batches.serial | default(1) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  # Ansible's own ways to halt would abandon the rest of a batch, with their services disabled and guests shut down.
  any_errors_fatal: false
  environment: *environment
  tasks:
    - name: Begin no batch after a failure
      ansible.builtin.meta: end_play
      when: ansible_play_hosts_all | length > ansible_play_hosts | length

    - name: Empty, reboot and verify the host
      ansible.builtin.import_role:
        name: edpm.compute.edpm_reboot
        tasks_from: reboot
        rolespec_validate: false

    - name: Mark the host as finished
      edpm.compute.internal_progress:
        step: finish
