---
- name: Wait for the host to answer
  ansible.builtin.wait_for_connection:
    timeout: "{{ edpm_reboot_looked.timeout }}"
    sleep: 5

- name: Ask the host how far it has come
  edpm.compute.internal_reboot:
    step: look
  become: true
  register: edpm_reboot_looked
  failed_when: edpm_reboot_looked.away | default(true)
