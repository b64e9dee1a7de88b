---
- name: Prepare
  ansible.builtin.import_role:
    name: edpm.compute.edpm_common
    tasks_from: prepare
  vars:
    edpm_common_role: edpm_libvirt

- name: Install libvirt's configuration and certificates
  edpm.compute.internal_libvirt_files:
    files: "{{ edpm_common_resolved.wanted.files.files }}"
    folders: "{{ edpm_common_resolved.wanted.files.folders }}"
    host_certificates: "{{ edpm_common_resolved.wanted.files.host_certificates }}"
    login: "{{ edpm_common_resolved.wanted.files.login }}"
    sockets: "{{ edpm_common_resolved.wanted.files.sockets }}"
    daemons: "{{ edpm_common_resolved.wanted.files.daemons }}"
  become: true
  register: edpm_libvirt_installed

- name: Open libvirt's sockets, and mask those of the other mode
  edpm.compute.systemd_socket_unit:
    units: "{{ edpm_common_resolved.wanted.sockets }}"
    job_timeout: "{{ edpm_common_resolved.wanted.services.job_timeout }}"
  become: true
  when: edpm_common_resolved.wanted.manage_services

- name: Refresh libvirt's daemons, and see that they answer
  edpm.compute.internal_libvirt_services:
    hypervisor: "{{ edpm_common_resolved.wanted.services.hypervisor }}"
    listener: "{{ edpm_common_resolved.wanted.services.listener }}"
    daemons: "{{ edpm_common_resolved.wanted.services.daemons }}"
    retired: "{{ edpm_common_resolved.wanted.services.retired }}"
    tls_uri: "{{ edpm_common_resolved.wanted.services.tls_uri }}"
    arrangement: "{{ edpm_common_resolved.wanted.services.arrangement }}"
    sockets: "{{ edpm_common_resolved.wanted.files.sockets }}"
    firewall: "{{ edpm_common_resolved.wanted.services.firewall }}"
    job_timeout: "{{ edpm_common_resolved.wanted.services.job_timeout }}"
    owed: "{{ edpm_libvirt_installed.owed }}"
    outdated: "{{ edpm_libvirt_installed.outdated }}"
  become: true
  when: edpm_common_resolved.wanted.manage_services
