---
argument_specs:
  main:
    short_description: Update the packages and images of compute hosts
    description:
      - It upgrades the packages of the roles in C(edpm_verify_roles), deploys those roles, and verifies the host.
      - Only the playbook update takes the hosts in batches, and reboots them.
    options:
      edpm_update_packages:
        description: More packages to upgrade, as names or shell patterns. V(*) is the whole system.
        type: list
        elements: str
        default: []
      edpm_update_exclude_packages:
        description: Packages that stay as they are, as names or shell patterns. So do those that apt holds.
        type: list
        elements: str
        default: []
      edpm_update_serial:
        description:
          - The sizes of the batches, as numbers of hosts or percentages. The last size repeats.
          - The first host's value counts for the whole run.
        type: list
        elements: raw
        default: [1, 10%]
      edpm_update_reboot:
        description:
          - Whether the playbook reboot follows once all hosts are updated. It drains and reboots those that need it.
          - The first host's value counts for the whole run.
        type: bool
        default: false
