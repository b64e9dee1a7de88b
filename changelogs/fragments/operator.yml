---
major_changes:
  - The inputs of openstack-operator's jobs work unchanged. ``examples/operator`` has the services and the node set's
    variables, and ``docs/operator.md`` the steps.
breaking_changes:
  - Where firewalld runs, edpm_libvirt opens the ports of consoles, migration and its sockets in the zone of
    ``ctlplane_ip``. If you have opened them more narrowly, set ``edpm_libvirt_firewall_sources`` first.
minor_changes:
  - edpm_nova - Application credentials are accepted, and logins that Nova ignores get no warning.
  - edpm_nova - The next run creates ``/var/lib/openstack/nova`` on every host, since edpm-ansible's ``reboot-os`` takes a
    host without it for empty. Nothing restarts.
  - edpm_libvirt - ``edpm_libvirt_tls_cert_source`` may hold the files side by side, as the operator mounts them.
  - edpm_verify - a peer's last migration port is tried too.
  - Each variable that has the prefix of ``edpm_nova``, ``edpm_libvirt`` or ``edpm_ceph_client`` and no effect gets a warning.
    So does an ``edpm_nova_compute_image`` that nothing uses.
  - A bootc host gets no package, and no file under a read-only ``/usr``.
  - edpm-runner does not rerun ``ceph_client`` after the very first run of ``libvirt``.
bugfixes:
  - edpm_nova - ``edpm_nova_ca_bundle`` defaults to the operator's bundle, which Nova did not trust. Only hosts that are
    deployed from a controller with ``/var/lib/openstack/cacerts/nova/tls-ca-bundle.pem`` restart for this.
  - edpm_nova - With TLS, a ``live_migration_uri`` for ``qemu+ssh://nova@`` in ``edpm_nova_config_src`` is left out, and only
    such hosts restart for this. Without TLS, the migration key now reaches libvirt.
  - edpm_libvirt - On a host with AppArmor the role no longer refuses its own ``qemu.conf``.
  - edpm_libvirt - Adoption notices a ``libvirt-guests`` that starts or suspends guests by upstream's defaults.
