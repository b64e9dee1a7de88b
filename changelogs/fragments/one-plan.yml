---
minor_changes:
  - A converged host costs two modules, however many roles it has. Only roles with work to do run their tasks.
  - Every role's checks of a host that others set up come before the first change.
  - Check mode reports all of a host's changes in one task, ``Plan``.
  - The tags of a role are its playbook's name, as before, and its own, such as ``edpm_nova``. ``--list-tags`` does
    not show them for the collection's playbooks.
  - The new variable ``edpm_optional_roles`` turns on roles that are off by default.
bugfixes:
  - A run that is killed while it installs packages leaves no ``/usr/sbin/policy-rc.d`` behind, and the next run finishes
    the work of a dpkg that was killed. ``edpm_host`` removes that file where an earlier release left it.
  - A login in ``edpm_playbook_environment``, such as a proxy's, no longer shows in ``ps``.
  - A package that is named with a version no longer counts as missing on every run.
  - A host with a full ``/tmp`` fails with a message that says so.
