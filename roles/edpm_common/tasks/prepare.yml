---
# Every deploying role starts with this, and then runs its tasks if it is in edpm_common_plan.pending.
- name: Plan, unless the playbook has done so for all its roles
  ansible.builtin.include_tasks: plan.yml
  vars:
    edpm_common_roles: ["{{ edpm_common_role }}"]
  when: edpm_common_playbook_roles is not defined

- name: Install the missing packages
  edpm.compute.internal_apply:
    role: "{{ edpm_common_role }}"
    step: packages
  become: true
  when: edpm_common_role in edpm_common_plan.pending
