---
- name: Gather facts if a variable needs them
  ansible.builtin.import_role: {name: edpm.compute.edpm_verify, tasks_from: facts, rolespec_validate: false}

- name: Upgrade the packages
  edpm.compute.internal_update: {step: upgrade}
  become: true
  register: edpm_update_upgraded

- name: Deploy the host, which restarts what runs replaced code
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: deploy, rolespec_validate: false}
  vars:
    edpm_common_playbook_roles: "{{ edpm_update_checked.roles }}"
    edpm_common_roles: "{{ edpm_update_checked.roles }}"

- name: Verify and report
  when: not ansible_check_mode
  block:
    - name: Verify the host
      ansible.builtin.import_role: {name: edpm.compute.edpm_verify, tasks_from: host, rolespec_validate: false}

    - name: Ask the host what it runs now
      edpm.compute.internal_update: {step: look}
      become: true
      register: edpm_update_looked

    - name: Report on the batch
      edpm.compute.internal_update: {step: report}
      run_once: true  # noqa: run-once[task]

    - name: Hand the report to ansible-runner
      ansible.builtin.set_stats:
        data: {edpm_update: "{{ {inventory_hostname: edpm_update_looked.report} }}"}
