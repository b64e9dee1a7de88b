---
minor_changes:
  - A role's defaults can be used in an inventory, as in ``{{ edpm_nova_state_path }}/instances``.
  - "``edpm-runner`` runs a role again only if code that the role uses has changed. A change to the documentation, to
    another role or to Ansible's version leaves it skipped."
bugfixes:
  - A list made with ``union``, ``intersect``, ``difference`` or ``symmetric_difference`` keeps the order of its
    arguments, so its host is no longer changed by every run. A file with such a list is rewritten one last time.
security_fixes:
  - "``edpm-runner`` no longer repeats what Ansible quotes of a malformed inventory line, or of an unquoted password that
    begins with ``!``."
  - The error for a password with ``{{`` in it no longer quotes the part between the braces.
