---
- name: Define a libvirt secret for each Ceph user
  edpm.compute.libvirt_secret:
    secrets: "{{ lookup('edpm.compute.internal_wanted', 'edpm_ceph_client', 'secrets') }}"
    owner: edpm_ceph_client
    purge: true
    force: "{{ lookup('edpm.compute.internal_wanted', 'edpm_ceph_client', 'force') }}"
  when: lookup('edpm.compute.internal_wanted', 'edpm_ceph_client', 'libvirt_ready')

# Before libvirt is set up, this also puts the secrets where libvirt will load them.
- name: Install Ceph's configuration and keyrings
  edpm.compute.internal_apply: {role: edpm_ceph_client}
