---
argument_specs:
  main:
    short_description: Remove compute hosts from the cloud
    description:
      - Each host must be named in full, in C(--limit) or in the extra variable C(edpm_override_hosts).
      - The controller needs an administrator's credentials for the cloud.
    options:
      edpm_scale_in_drain:
        description: Whether a host's instances are migrated away. If not, a host that has any is refused.
        type: bool
        default: false
      edpm_scale_in_drain_timeout:
        description:
          - The seconds to wait for one instance to move, or to finish what it is doing.
          - A live migration is then aborted. Unless this is set, it gets at least Nova's 800 seconds for each GiB.
        type: int
        default: 3600
      edpm_scale_in_dead:
        description: Whether a host that cannot be reached, and that Nova no longer hears from, is removed too.
        type: bool
        default: false
