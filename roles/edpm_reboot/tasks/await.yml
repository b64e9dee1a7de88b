---
- name: Wait for the host to answer
  ansible.builtin.wait_for_connection:
    timeout: "{{ edpm_reboot_checked.timeout }}"
    sleep: 5

- name: Ask the host how far it has come
  edpm.compute.internal_maintenance:
    step: reboot.check
  become: true
  register: edpm_reboot_checked
  failed_when: edpm_reboot_checked.away | default(true)
