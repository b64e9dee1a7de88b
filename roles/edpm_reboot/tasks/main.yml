---
- name: Choose the hosts
  ansible.builtin.import_tasks: choose.yml

- name: Reboot those that need it
  ansible.builtin.include_tasks: reboot.yml
  when: inventory_hostname in edpm_reboot_order.hosts
