---
- name: Get the host ready
  become: true
  block:
    - name: Keep new instances off the host
      edpm.compute.internal_reboot:
        step: hold
      register: edpm_reboot_held

    - name: Move the instances away
      edpm.compute.internal_reboot:
        step: empty
        found: "{{ edpm_reboot_held.found }}"
      register: edpm_reboot_emptied
  rescue:
    - name: Put the host back into service
      edpm.compute.internal_reboot:
        step: give_up

    - name: Stop without a reboot
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg }}"

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ edpm_reboot_looked.timeout }}"
    msg: edpm.compute reboots this host
  become: true
  when: edpm_reboot_emptied.reboot

- name: Wait for nova-compute, and start the instances that were shut down
  edpm.compute.internal_reboot:
    step: resume
    found: "{{ edpm_reboot_emptied.found }}"
  become: true
  register: edpm_reboot_resumed

- name: Verify the host
  ansible.builtin.include_role:
    name: edpm.compute.edpm_verify
    tasks_from: host
    rolespec_validate: false
  when: not ansible_check_mode

- name: Give the service its earlier state
  edpm.compute.internal_reboot:
    step: finish
    found: "{{ edpm_reboot_resumed.found }}"
  become: true
