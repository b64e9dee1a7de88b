---
release_summary: The first release. It turns plain hosts into OpenStack compute nodes, without disturbing their guests.
major_changes:
  - The playbook ``deploy`` sets up the kernel, libvirt, Ceph's secrets and nova-compute, and maps hosts to their cells.
    It validates all inputs before it connects, goes through a verified canary first, and adopts hosts that run guests.
  - The playbooks ``verify``, ``reboot``, ``scale_in`` and ``rotate_ceph_key`` look after a running fleet.
  - The command ``edpm-runner`` runs only the hosts and roles whose inputs have changed, and resumes after any
    interruption. It also runs as an AnsibleEE job, and over a Receptor mesh.
  - The modules ``libvirt_secret``, ``libvirt_secret_info``, ``libvirt_domain_destroy``, ``systemd_socket_unit``,
    ``nova_cell_register`` and ``nova_cell_info`` serve your own playbooks too.
