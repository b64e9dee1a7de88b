---
breaking_changes:
  - edpm_ceph_client fails a host that cannot log in to a cluster that is new to it, as with a wrong ``mon_host``. To deploy
    hosts before their cluster is up, set ``edpm_ceph_client_require_monitors`` to false.
security_fixes:
  - edpm_ceph_client leaves out the ``bootstrap-*`` keys, with a warning. The next run removes those that it sent before.
bugfixes:
  - edpm_ceph_client keeps ``keyring`` and ``keyfile`` in the sections of Ceph's own daemons, which a hyperconverged host
    needs. A ``<cluster>.conf`` that has them is written again, and nothing is restarted.
  - edpm_ceph_client can run before libvirt is set up. libvirt then starts with the secrets.
  - A cell's URL that is too long is refused with its length and the limit, and no longer as "not a URL".
