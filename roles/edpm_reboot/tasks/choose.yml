---
- name: Ask the host whether it needs a reboot
  edpm.compute.internal_maintenance:
    step: reboot.check
  become: true
  register: edpm_reboot_checked

- name: Wait for a host that an earlier run has rebooted
  ansible.builtin.include_tasks: await.yml
  when: edpm_reboot_checked.away

- name: Put the hosts in order
  edpm.compute.internal_maintenance:
    step: reboot.order
  run_once: true  # noqa: run-once[task]
  register: edpm_reboot_order

- name: Say what the host needs
  ansible.builtin.debug:
    msg: "{{ edpm_reboot_order.reasons[inventory_hostname] }}"

- name: Note on the host that a forced reboot is pending
  edpm.compute.internal_maintenance:
    step: reboot.join_round
  become: true
  when: edpm_reboot_checked.strategy == "force" and inventory_hostname in edpm_reboot_order.hosts
