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
