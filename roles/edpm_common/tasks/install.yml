---
# Check mode may not refresh the lists of packages, and so cannot ask apt or dnf about them.
- name: List the missing packages
  ansible.builtin.debug:
    msg: "A real run installs {{ edpm_common_resolved.missing_packages | join(', ') }}."
  changed_when: true
  when: ansible_check_mode

- name: Install the missing packages with apt
  ansible.builtin.apt:
    name: "{{ edpm_common_resolved.missing_packages }}"
    update_cache: true
    install_recommends: false
    fail_on_autoremove: true
    # Debian would start or restart each service at once, before it is configured.
    policy_rc_d: 101
  become: true
  when: edpm_common_survey.facts.family == "Debian" and not ansible_check_mode

- name: Install the missing packages with dnf
  ansible.builtin.dnf:
    name: "{{ edpm_common_resolved.missing_packages }}"
  become: true
  when: edpm_common_survey.facts.family == "RedHat" and not ansible_check_mode

- name: Look at the host again
  ansible.builtin.import_tasks: survey.yml

- name: Resolve again
  ansible.builtin.import_tasks: resolve.yml
