---
argument_specs:
  main:
    short_description: Let a host attach iSCSI, multipath and NVMe-oF volumes
    description:
      - It is part of deploy and verify where C(edpm_optional_roles) names C(volumes).
    options:
      edpm_volumes_initiator_name:
        description: The iSCSI initiator name. By default a host that is in use keeps its own, and any other gets a new one.
        type: str
      edpm_volumes_host_nqn:
        description: The host NQN, with the same default.
        type: str
      edpm_multipathd_enable:
        description: Whether to run multipathd. One that runs is never stopped.
        type: bool
        default: true
      edpm_multipathd_custom_config_file:
        description: A file on the controller that becomes C(/etc/multipath.conf). Without it, a host keeps a file of its own.
        type: path
