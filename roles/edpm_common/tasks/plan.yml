---
- name: Compare the host with its inputs
  edpm.compute.internal_plan:
    roles: "{{ edpm_common_roles }}"
  become: true
  register: edpm_common_plan

# Ansible forks a worker even to skip a task, and those skips would cost more than the plan.
- name: End the play for a host with nothing to do
  ansible.builtin.meta: end_host
  when: edpm_common_plan.complete is defined

- name: Plan with facts, since a variable uses one
  ansible.builtin.include_tasks: plan_with_facts.yml
  when: edpm_common_plan.needs_facts is defined
