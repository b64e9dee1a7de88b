---
# edpm-runner runs this to learn each host's input hashes. It connects to no host.
- name: Plan the run
  hosts: "{{ lookup('edpm.compute.internal_hosts', edpm_override_hosts | default('compute')) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Check and hash the inputs of all hosts
      edpm.compute.internal_preflight:
        step: hash
      run_once: true  # noqa: run-once[task]
      tags: [always]
