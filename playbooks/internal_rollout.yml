---
# The body of the deploying playbooks, each of which names its roles in edpm_common_playbook_roles.
# No task is written for one role, so "Reach the host" applies --tags and --skip-tags to the roles.
- name: Prepare the run
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: &environment "{{ edpm_playbook_environment | default({}) | dict2items | rejectattr('value', 'search', ':.*@') | items2dict }}"
  tags: [always]
  tasks:
    - name: Check the inputs of all hosts
      edpm.compute.internal_preflight:
        roles: "{{ edpm_common_playbook_roles }}"
      run_once: true  # noqa: run-once[task]
      register: edpm_common_preflight

    - name: Reach the host
      edpm.compute.internal_progress:
        step: reach
        roles: "{{ edpm_common_playbook_roles }}"
      register: edpm_common_reached

    # Even a skipped task costs a fork for each host, so a playbook without cells imports none.
    - name: Register the cells
      ansible.builtin.import_tasks: >-
        tasks/{{ 'register_cells' if edpm_common_playbook_roles | default([]) in ([], ['edpm_nova_cells']) else 'nothing' }}.yml

    - name: Form the batches from the hosts that answered
      edpm.compute.internal_preflight:
        step: batches
      run_once: true  # noqa: run-once[task]
      register: edpm_common_batches

    - name: Put them where the next play's keywords can see them
      ansible.builtin.set_fact:
        edpm_common_rollout: "{{ edpm_common_batches }}"
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      delegate_facts: true

- name: Deploy a batch
  hosts: "{{ hostvars.localhost.edpm_common_rollout.hosts | default(edpm_override_hosts) | default('compute') }}"
  serial: "{{ hostvars.localhost.edpm_common_rollout.serial | default(1) }}"
  max_fail_percentage: "{{ hostvars.localhost.edpm_common_rollout.max_fail_percentage | default(0) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: *environment
  tags: [always]
  vars:
    edpm_common_in_batch: true
    edpm_common_roles: "{{ edpm_common_reached.roles }}"
  tasks:
    - name: Deploy the host
      ansible.builtin.import_role:
        name: edpm.compute.edpm_common
        tasks_from: deploy
        rolespec_validate: false

    - name: Map the hosts to their cells
      ansible.builtin.import_tasks: >-
        tasks/{{ 'map_hosts' if edpm_common_playbook_roles | default([]) in ([], ['edpm_nova_cells']) else 'nothing' }}.yml

    # Also where nothing changed: a run that failed or died here left the change in place, and unproven.
    - name: Verify the canary
      ansible.builtin.include_role:
        name: edpm.compute.edpm_verify
        tasks_from: canary
        rolespec_validate: false
      when: edpm_common_plan.canary

    - name: Mark the host as complete
      edpm.compute.internal_progress:
        step: complete
