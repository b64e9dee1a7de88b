---
- name: Install the missing packages with apt
  ansible.builtin.apt:
    name: "{{ edpm_common_resolved.missing_packages }}"
    update_cache: true
    install_recommends: false
    fail_on_autoremove: true
    # Debian would start or restart each service at once, before it is configured.
    policy_rc_d: 101
  become: true
  when: edpm_common_survey.facts.family == "Debian"

- name: Install the missing packages with dnf
  ansible.builtin.dnf:
    name: "{{ edpm_common_resolved.missing_packages }}"
  become: true
  when: edpm_common_survey.facts.family == "RedHat"

- name: Look at the host again
  ansible.builtin.import_tasks: survey.yml

- name: Resolve again
  ansible.builtin.import_tasks: resolve.yml
