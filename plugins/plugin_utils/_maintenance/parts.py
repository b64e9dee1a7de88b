"""A day-two playbook on execution nodes, where each node's hosts, and the controller's, are a part of the run."""

from collections.abc import Iterable, Sequence

from ...module_utils._core import OperatorError, listed
from .._inputs import spec
from .._inputs.reader import Inputs
from .._roles.nova_cells import interface as cells
from .._run.export import Needs
from .._verify import settings

# Each playbook, with the day-two roles whose variables it reads.
READS = {
    "verify": (),
    "rotate_ceph_key": (),
    "drain": ("edpm_drain",),
    "undrain": ("edpm_drain",),
    "scale_in": ("edpm_drain", "edpm_scale_in"),
    "reboot": ("edpm_drain", "edpm_reboot"),
    "update": ("edpm_drain", "edpm_reboot", "edpm_update"),
}
# They take only hosts that are named in full, and verify none.
NAMED = ("drain", "scale_in")
# What the steps read beside those roles' variables.
_OTHERS = ("edpm_cloud", "edpm_nova_schedulable", "edpm_nova_start_timeout", "edpm_nova_state_path")
# The promises that only one Ansible for all hosts can keep.
_PROMISES = {
    "drain": "drain disables all its hosts before it empties one",
    "scale_in": "scale_in disables all its hosts before it empties one",
    "reboot": "reboot takes no host while another is missing or unfinished",
    "update": "With edpm_update_reboot, update reboots no host until all are updated",
}


def check_split(playbook: str, nodes: Sequence[str], hosts: Iterable[Inputs]) -> None:
    """nodes has each part's, with "" for the controller."""
    if playbook not in READS:
        raise OperatorError(f"{playbook} cannot run on an execution node.")
    if len(nodes) < 2 or playbook not in _PROMISES:
        return
    if playbook != "update" or any(inputs.get("edpm_update_reboot") for inputs in hosts):
        places = listed([node or "the controller" for node in nodes])
        raise OperatorError(
            f"{_PROMISES[playbook]}, so its hosts must all have the same execution node. These run from {places}. "
            "Take one node's hosts at a time, with --limit."
        )


def needs(playbook: str, inputs: Inputs) -> Needs:
    """A playbook that neither applies nor verifies a role gets none of its secrets."""
    if playbook == "rotate_ceph_key":
        return Needs(["edpm_ceph_client"])
    if playbook == "scale_in":
        cells.nova_manage(inputs)  # The controller needs these last, which is too late to learn that they are bad.
    variables = {*_OTHERS, *(name for role in READS[playbook] for name in spec.options_of(role))}
    roles = [] if playbook in NAMED else settings.resolve(inputs).roles
    return Needs(roles, variables, tolerant=playbook in ("verify", "undrain"))
