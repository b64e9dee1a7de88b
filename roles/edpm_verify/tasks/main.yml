---
- name: Check the settings, and make a key for comparing secrets
  edpm.compute.internal_verify:
    step: begin
  run_once: true  # noqa: run-once[task]
  register: edpm_verify_begun
  no_log: true

- name: Stop on bad input
  ansible.builtin.fail:
    msg: "{{ edpm_verify_begun.error }}"
  when: edpm_verify_begun.error is defined

# Whatever goes wrong here is registered, and becomes a finding of the report.
- name: Check each host, and its way to its peers
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  block:
    - name: Gather facts if a variable needs them
      ansible.builtin.import_tasks: facts.yml

    - name: Check the host
      edpm.compute.internal_verify:
        step: inspect
        key: "{{ edpm_verify_begun.key }}"
      become: true
      timeout: "{{ edpm_verify_prepared.timeout }}"
      register: edpm_verify_inspected

    - name: Pick each host's peers
      edpm.compute.internal_verify:
        step: pair
      run_once: true  # noqa: run-once[task]
      ignore_errors: false
      register: edpm_verify_paired

    - name: Log in to the peers as a migration would
      edpm.compute.internal_verify:
        step: probe
        probes: "{{ edpm_verify_paired.probes[inventory_hostname] }}"
      become: true
      timeout: "{{ edpm_verify_prepared.timeout }}"
      when: inventory_hostname in edpm_verify_paired.probes
      register: edpm_verify_probed

- name: Compare the hosts, ask the control plane, and report
  edpm.compute.internal_verify:
    step: report
  run_once: true  # noqa: run-once[task]
  register: edpm_verify_reported

- name: Hand the report to ansible-runner
  ansible.builtin.set_stats:
    data: {edpm_verify: "{{ edpm_verify_reported.report }}"}
    aggregate: false
  run_once: true  # noqa: run-once[task]

- name: Fail a host that has findings
  edpm.compute.internal_verify:
    step: conclude
    findings: "{{ edpm_verify_reported.report.hosts[inventory_hostname].findings }}"
  when: not edpm_verify_reported.report.hosts[inventory_hostname].ok
