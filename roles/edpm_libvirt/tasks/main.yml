---
- name: Prepare
  ansible.builtin.import_role: {name: edpm.compute.edpm_common, tasks_from: prepare}
  vars: {edpm_common_role: edpm_libvirt}

- name: Deploy libvirt
  when: "'edpm_libvirt' in edpm_common_plan.pending"
  become: true
  block:
    - name: Install libvirt's configuration and certificates
      edpm.compute.internal_apply: {role: edpm_libvirt, step: files}

    - name: Open libvirt's sockets, and mask those of the other mode
      edpm.compute.systemd_socket_unit:
        units: "{{ lookup('edpm.compute.internal_wanted', 'edpm_libvirt', 'sockets') }}"
        job_timeout: "{{ lookup('edpm.compute.internal_wanted', 'edpm_libvirt', 'job_timeout') }}"
      when: lookup('edpm.compute.internal_wanted', 'edpm_libvirt', 'manage_services')

    - name: Refresh libvirt's daemons, and see that they answer
      edpm.compute.internal_apply: {role: edpm_libvirt}
