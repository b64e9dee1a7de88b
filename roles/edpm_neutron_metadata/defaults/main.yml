---
# Generated from meta/argument_specs.yml by `.venv/bin/python -m tests.reference`. Do not edit.
edpm_neutron_metadata_ca_bundle: "/var/lib/openstack/cacerts/neutron-metadata/tls-ca-bundle.pem"
edpm_neutron_metadata_config_src: "/var/lib/openstack/configs/neutron-metadata"
edpm_neutron_metadata_config: {}
edpm_neutron_metadata_timeout: 180
