---
# The secrets go first: a conflict, or a removal that guests forbid, then stops the role before any file changes.
- name: Define a libvirt secret for each Ceph user
  edpm.compute.libvirt_secret:
    secrets: "{{ edpm_common_resolved.wanted.secrets }}"
    owner: edpm_ceph_client
    purge: true
    force: "{{ edpm_common_resolved.wanted.force }}"
  become: true
  when: edpm_common_resolved.wanted.libvirt_ready or not ansible_check_mode

- name: Report the secrets that cannot be checked yet
  ansible.builtin.debug:
    msg: libvirt is not set up on this host yet. Once it is, a real run defines the secrets in the table below.
  changed_when: true
  when: ansible_check_mode and not edpm_common_resolved.wanted.libvirt_ready

- name: Install Ceph's configuration and keyrings
  edpm.compute.internal_files:
    batch: ceph
    files: "{{ edpm_common_resolved.wanted.files }}"
  become: true
  when: not edpm_common_resolved.wanted.files_stand

- name: Show the users and UUIDs that Cinder needs
  ansible.builtin.debug:
    msg: "{{ edpm_common_resolved.wanted.table }}"
