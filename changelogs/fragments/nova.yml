---
minor_changes:
  - edpm_nova - Each host asks the control plane about itself, with one login and two queries when nothing changed.
  - edpm_nova - Options that Nova ignores, such as ``[DEFAULT] verbose``, get one warning. A likely slip is still refused.
  - edpm_nova - The oldest supported Nova is 2023.1. An older one is refused, or gets a warning on a deployed host.
bugfixes:
  - edpm_nova - A restart waits for builds, rebuilds, resizes, snapshots, shelving and attachments as well as migrations.
    The service is disabled meanwhile, since a build that was scheduled to it during the restart went to ERROR.
  - edpm_nova - nova-compute has 200 seconds to stop, in which the programs that it has started are left to finish, and
    systemd starts it again after a failed start, with which Nova 31
    exits 0. The next run changes the unit's file on every host and reloads systemd's units. It restarts nothing for this.
  - edpm_nova - A 500, 502, 503 or 504 from an API is tried again and rolls no configuration back, and an expired token is
    renewed.
  - edpm_nova - A file that someone put in ``/etc/nova/edpm`` and that Nova reads is drift. On such a host, the next run
    backs the file up, removes it and restarts nova-compute. Move its options to the inventory first.
  - edpm_nova - With ``[libvirt] rbd_user`` or ``rbd_secret_uuid`` among your options, the role writes the other to match.
    Only hosts that had a mismatched pair restart. A UUID that no secret has is refused.
  - edpm_nova - Nova's own parsers read PCI aliases and devices, CPU sets, reserved huge pages and the migration URI before
    a restart.
  - edpm_nova - On hosts with a migration key, the next run unlocks the account ``nova``, which sshd refuses under
    ``UsePAM no``. It still has no password, and nothing restarts.
  - edpm_nova - ``[barbican]`` gets the CA bundle, the region and the first of ``edpm_nova_interfaces``. Hosts restart for
    this only in a cloud whose catalog has a key manager, or where your own options have that section.
  - edpm_nova - A container sees a replaced ``/etc/ssh/ssh_known_hosts``. Only containers that have both that file and a
    migration key restart for this.
  - edpm_nova - An ``auth_section`` that names ``[keystone_authtoken]``, as in OpenStack-Ansible's ``[cinder]``, is left out
    with that section. It kept Nova from logging in to Cinder as itself. Only hosts that have one restart for this.
  - edpm_nova - The sections ``[neutron_physnet_<name>]`` and ``[neutron_tunnel]`` are accepted.
  - A compute service is found whatever the letter case of its host's name.
  - edpm_nova - Adoption no longer takes a stopped nova-compute from Debian's packages for one from another place.
