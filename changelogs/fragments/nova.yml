---
minor_changes:
  - edpm_nova - deploys nova-compute from packages or under podman, with live and cold migration.
  - edpm_nova - checks options against the installed Nova, and rolls back a configuration that does not come up.
