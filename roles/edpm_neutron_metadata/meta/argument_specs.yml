---
argument_specs:
  main:
    short_description: Run Neutron's OVN metadata agent
    description:
      - It is part of deploy and verify where C(edpm_optional_roles) names C(neutron_metadata).
      - It reaches the southbound database as the host's chassis does, with the same certificate.
    options:
      edpm_neutron_metadata_nova_url:
        description: Nova's metadata API, such as V(https://nova-metadata.example.com:8775).
        type: str
      edpm_neutron_metadata_shared_secret:
        description: Nova's C(metadata_proxy_shared_secret).
        type: str
        no_log: true
      edpm_neutron_metadata_ca_bundle:
        description: A file on the controller with the CAs of Nova's metadata API. Without it, the host's own count.
        type: path
        default: /var/lib/openstack/cacerts/neutron-metadata/tls-ca-bundle.pem
      edpm_neutron_metadata_config_src:
        description: A directory on the controller. Its C(*.conf) files win over the variables, in order of name.
        type: path
        default: /var/lib/openstack/configs/neutron-metadata
      edpm_neutron_metadata_config:
        description: A map from section to option to value, which wins over all else.
        type: dict
        default: {}
      edpm_neutron_metadata_timeout:
        description: Seconds to wait for the agent to answer.
        type: int
        default: 180
