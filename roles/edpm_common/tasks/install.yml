---
- name: Install packages with apt
  ansible.builtin.apt:
    name: "{{ edpm_common_packages.missing }}"
    update_cache: true
    install_recommends: false
    fail_on_autoremove: true
    # Debian would start or restart each service at once, before it is configured.
    policy_rc_d: 101
  become: true
  when: edpm_common_packages.family == "Debian"

- name: Install packages with dnf
  ansible.builtin.dnf:
    name: "{{ edpm_common_packages.missing }}"
  become: true
  when: edpm_common_packages.family == "RedHat"

- name: Survey the host again
  edpm.compute.internal_plan:
    step: survey
  become: true
