---
- name: Empty and reboot the host
  become: true
  block:
    - name: Keep new instances off the host
      edpm.compute.internal_maintenance:
        step: reboot.disable
      register: edpm_reboot_disabled

    - name: Move the instances away, and reboot
      edpm.compute.internal_maintenance:
        step: reboot.empty
        node: "{{ edpm_reboot_disabled.node }}"
      register: edpm_reboot_emptied
  rescue:
    - name: Put a host that was not told to reboot back into service
      edpm.compute.internal_maintenance:
        step: reboot.give_up
      when: not edpm_reboot_emptied.reboot | default(false)
      register: edpm_reboot_undone
      failed_when: false

    - name: Stop
      ansible.builtin.fail:
        msg: "{{ [ansible_failed_result.msg, edpm_reboot_undone.msg | default('')] | select | unique | join(' Then: ') }}"

- name: Wait for nova-compute, and start the instances that were shut down
  edpm.compute.internal_maintenance:
    step: reboot.resume
    node: "{{ edpm_reboot_emptied.node }}"
  become: true
  register: edpm_reboot_resumed

- name: Verify the host
  ansible.builtin.include_role:
    name: edpm.compute.edpm_verify
    tasks_from: host
    rolespec_validate: false
  when: not ansible_check_mode

- name: Give the service its earlier state
  edpm.compute.internal_maintenance:
    step: reboot.finish
    node: "{{ edpm_reboot_resumed.node }}"
  become: true
