---
argument_specs:
  main:
    short_description: Empty compute hosts and keep them out of service
    description:
      - Each host must be named in full, in C(--limit) or in the extra variable C(edpm_override_hosts).
      - The tasks C(undrain) put the hosts back.
      - The controller needs an administrator's credentials for the cloud.
    options:
      edpm_drain_reason:
        description: Why the host is drained, such as a ticket's number. It goes into the reason of its disabled service.
        type: str
      edpm_drain_timeout:
        description:
          - The seconds to wait for one instance to move, or to finish what it is doing.
          - A live migration is then aborted. Unless this is set, it gets at least Nova's 800 seconds for each GiB.
        type: int
        default: 3600
      edpm_drain_heed_metadata:
        description:
          - Whether an instance's metadata C(edpm_on_drain), which its owner can set to V(stop) or V(leave), keeps it from
            being moved. It counts for the playbooks reboot and scale_in too.
        type: bool
        default: true
