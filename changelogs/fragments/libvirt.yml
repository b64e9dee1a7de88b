---
security_fixes:
  - With TLS, ``crl_file`` in ``edpm_libvirt_config`` had no effect, so revoked certificates passed. The list is now
    copied to the path that libvirt reads, with no restart. A run stops if the host does not have the list.
bugfixes:
  - A libvirt daemon that freezes during a task fails it after 120 seconds, and the message names the call.
  - Certificates that would keep libvirt from starting are refused before they replace good ones. Those are a ``ca.crt``
    with an expired CA, of over 64 KiB, or with the issuer past its 16th place, and a ``tls.crt`` that is a CA or whose
    key usage the host's libvirt does not accept.
  - A host whose CA its peers do not trust, or that does not trust theirs, is refused. Sites that have CAs of their own
    get a warning, until each has an ``edpm_verify_migration_group``.
  - "``verify`` reports an old CA in ``ca.crt`` before it expires, also if it signed none of the host's certificates."
  - "``lock_manager: lockd`` installs libvirt's lockd plugin where that is a package of its own, as on Debian 13."
  - On Debian and Ubuntu, a host with Nova in a container gets ``ovmf`` and ``swtpm``, and one with ``[libvirt]
    swtpm_enabled`` gets ``swtpm-tools``. The next run installs them, and restarts nothing.
