---
argument_specs:
  main:
    short_description: Steps and variables that all the roles share
    description:
      - The other roles call this one. It has no use alone.
    options:
      ctlplane_ip:
        description: The host's address on the control plane network. By default, that of its default route.
        type: str
      canonical_hostname:
        description: The host's full name, as Nova, its peers and its certificates know it. By default, its inventory name.
        type: str
      edpm_tls_certs_enabled:
        description: Whether the host's services use TLS.
        type: bool
        default: false
      edpm_optional_roles:
        description: The optional roles, without C(edpm_), that are part of the playbooks deploy and verify for the host.
        type: list
        elements: str
        default: []
      edpm_override_hosts:
        description: The pattern of the hosts that a playbook works on. Give it as an extra variable.
        type: raw
        default: compute
      edpm_serial:
        description:
          - The sizes of a playbook's batches, as numbers of hosts or percentages. The last size repeats.
          - The first host's value counts for the whole run.
        type: list
        elements: raw
        default: [1, 100%]
      edpm_any_errors_fatal:
        description: Whether one failed host halts all the others. An unreachable host never does.
        type: bool
        default: true
      edpm_max_fail_percentage:
        description: The share of a batch that may fail before the run halts, if O(edpm_any_errors_fatal) is false.
        type: int
        default: 0
      edpm_playbook_environment:
        description:
          - Environment variables for every task on a host, such as a proxy.
          - A value with a login is kept off command lines, and so does not reach the public modules, which need no proxy.
        type: dict
        default: {}
      edpm_cloud:
        description:
          - The entry of clouds.yaml with which the day-two playbooks log in to the control plane.
          - If empty, E(OS_CLOUD) or the other C(OS_*) variables of the controller's environment apply.
        type: str
        default: ""
      edpm_execution_node:
        description: The Receptor node from which edpm-runner deploys the host. By default, or if empty, the controller does.
        type: str
