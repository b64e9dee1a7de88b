---
- name: Plan all the host's roles
  ansible.builtin.import_tasks: plan.yml

# Ansible orders the includes of a loop by the first host that has each, so all hosts loop over the same list.
- name: Go through the roles
  ansible.builtin.include_tasks: role.yml
  loop: "{{ edpm_common_plan.order }}"
  loop_control:
    loop_var: edpm_common_next
