---
minor_changes:
  - The optional roles ``edpm_ovn``, ``edpm_neutron_metadata`` and ``edpm_volumes`` give instances a network, metadata, and iSCSI volumes.
    Name them in ``edpm_optional_roles``.
  - verify - the finding ``duplicate`` names hosts that share an iSCSI initiator name, a host NQN or a chassis name.
  - edpm_nova - a host whose Open vSwitch does not listen for Nova gets a warning.
  - edpm_nova - under SELinux, the Red Hat family gets ``openstack-selinux``, a vTPM gets the boolean ``os_enable_vtpm``,
    and a container's state directory gets the type ``container_file_t``.
bugfixes:
  - Under SELinux, a file that a role writes gets the label that the policy has for its path.
  - edpm_libvirt - under SELinux, the firewall's rules move to ``/etc/edpm-compute/libvirt.nft``, where nft may read them, and are loaded anew.
  - edpm_nova - a package that is older than Nova 2023.1 is refused before any role changes the host, also if it is yet to be installed.
  - edpm_libvirt - under Debian's SELinux policy, virtlogd and virtlockd are not reloaded, which ended them.
    Peers can log in with TLS, and guests can start, since qemu.conf gets ``namespaces = []``. libvirt restarts for that.
  - A package's script no longer reloads firewalld, which dropped tunnels' packets and the rules given at run time.
