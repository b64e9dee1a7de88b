---
- name: Plan
  edpm.compute.internal_plan:
    roles: "{{ edpm_common_roles }}"
  become: true
  register: edpm_common_plan

- name: Plan with facts, since a variable uses one
  ansible.builtin.include_tasks: plan_with_facts.yml
  when: edpm_common_plan.needs_facts is defined
