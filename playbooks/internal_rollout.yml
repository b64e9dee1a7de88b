---
# The body of the deploying playbooks, each of which names its roles in edpm_common_playbook_roles.
- name: Prepare the run
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) }}"
  tasks:
    - name: Check the inputs of all hosts
      edpm.compute.internal_preflight:
        roles: "{{ edpm_common_playbook_roles }}"
      run_once: true  # noqa: run-once[task]
      register: edpm_common_preflight
      tags: [always]

    - name: Reach the host
      edpm.compute.internal_progress:
        step: reach
        roles: "{{ edpm_common_playbook_roles }}"
      register: edpm_common_reached
      tags: [always]

    - name: Register the cells
      ansible.builtin.include_role:
        name: edpm.compute.edpm_nova_cells
        tasks_from: register
        apply: {tags: [cells]}
      when: "'edpm_nova_cells' in edpm_common_reached.roles"
      tags: [cells]

    - name: Pick the canaries
      edpm.compute.internal_verify_fleet:
        step: canaries
      run_once: true  # noqa: run-once[task]
      register: edpm_common_canaries
      tags: [always]

    # A play's keywords cannot see a host's variables, so the next play finds them on localhost.
    - name: Form the batches from the hosts that answered
      ansible.builtin.set_fact:
        edpm_common_rollout: "{{ edpm_common_preflight.rollout | combine(edpm_common_batches) }}"
      vars:
        edpm_common_lost: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) | map('regex_replace', '^', '!') }}"
        edpm_common_batches:
          hosts: "{{ edpm_common_canaries.pattern + edpm_common_lost }}"
          serial: "{{ edpm_common_canaries.serial }}"
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      delegate_facts: true
      tags: [always]

- name: Deploy a batch
  hosts: "{{ hostvars.localhost.edpm_common_rollout.hosts | default(edpm_override_hosts) | default('compute') }}"
  serial: "{{ hostvars.localhost.edpm_common_rollout.serial | default(1) }}"
  max_fail_percentage: "{{ hostvars.localhost.edpm_common_rollout.max_fail_percentage | default(0) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  environment: "{{ edpm_playbook_environment | default({}) }}"
  vars:
    edpm_common_roles: "{{ edpm_common_reached.roles | reject('eq', 'edpm_nova_cells') }}"
  tasks:
    - name: Survey the host for all its roles
      ansible.builtin.import_role:
        name: edpm.compute.edpm_common
        tasks_from: survey
        rolespec_validate: false
      when: edpm_common_roles | length > 0
      tags: [always]

    - name: Tune the host
      ansible.builtin.include_role:
        name: edpm.compute.edpm_host
        rolespec_validate: false
        apply: {tags: [host]}
      when: "'edpm_host' in edpm_common_roles"
      tags: [host]

    - name: Deploy libvirt
      ansible.builtin.include_role:
        name: edpm.compute.edpm_libvirt
        rolespec_validate: false
        apply: {tags: [libvirt]}
      when: "'edpm_libvirt' in edpm_common_roles"
      tags: [libvirt]

    - name: Deploy the Ceph client
      ansible.builtin.include_role:
        name: edpm.compute.edpm_ceph_client
        rolespec_validate: false
        apply: {tags: [ceph_client]}
      when: "'edpm_ceph_client' in edpm_common_roles"
      tags: [ceph_client]

    - name: Deploy Nova
      ansible.builtin.include_role:
        name: edpm.compute.edpm_nova
        rolespec_validate: false
        apply: {tags: [nova]}
      when: "'edpm_nova' in edpm_common_roles"
      tags: [nova]

    - name: Map the hosts to their cells
      ansible.builtin.include_role:
        name: edpm.compute.edpm_nova_cells
        tasks_from: map
        apply: {tags: [cells]}
      when: "'edpm_nova_cells' in edpm_common_reached.roles"
      tags: [cells]

    # Also where nothing changed: a run that failed or died here left the change in place, and unproven.
    - name: Verify the canary
      ansible.builtin.include_role:
        name: edpm.compute.edpm_verify
        tasks_from: canary
        rolespec_validate: false
      when: inventory_hostname in edpm_common_canaries.hosts and edpm_common_roles | length > 0

    - name: Mark the host as complete
      edpm.compute.internal_progress:
        step: complete
      tags: [always]
