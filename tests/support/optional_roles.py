"""Runs the resolver of an optional role without Ansible."""

from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

HOST = "compute-1.example.com"
LEAST = {
    "inventory_hostname": HOST,
    "ctlplane_ip": "192.0.2.11",
    "edpm_ovn_dbs": ["ovn.example.com"],
    "edpm_neutron_metadata_nova_url": "https://metadata.example.com:8775",
    "edpm_neutron_metadata_shared_secret": "shared-secret",
}


def resolve(role, variables):
    """A name with no edpm_ in front is one of the role's."""
    given = dict(LEAST)
    for name, value in variables.items():
        given[name if name.startswith(("edpm_", "ctlplane_", "tenant_")) else f"edpm_{role}_{name}"] = value
    return catalog.roles()[f"edpm_{role}"].resolver.resolve(Inputs(HOST, given.get))
