---
argument_specs:
  main:
    short_description: Empty, reboot and verify compute hosts
    description:
      - The controller needs an administrator's credentials for the cloud.
    options:
      edpm_reboot_strategy:
        description: V(auto) reboots the hosts that need it, V(force) all, and V(never) only says which need it.
        type: str
        choices: [auto, force, never]
        default: auto
      edpm_reboot_serial:
        description:
          - The sizes of the playbook's batches, as numbers of hosts or percentages. The last size repeats.
          - The first host's value counts for the whole run.
        type: list
        elements: raw
        default: [1]
      edpm_reboot_shutdown_guests:
        description: Whether a running instance that did not move is shut down, and started again after the reboot.
        type: bool
        default: false
      edpm_reboot_drain_timeout:
        description:
          - The seconds to wait for one instance to move, stop, start, or finish what it is doing.
          - A live migration is then aborted. Unless this is set, it gets at least Nova's 800 seconds for each GiB.
        type: int
        default: 3600
      edpm_reboot_timeout:
        description: The seconds that a host has to come back.
        type: int
        default: 1200
