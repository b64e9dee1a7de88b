"""The hosts as the control plane sees them, from a few calls however many hosts there are."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ansible.utils.display import Display

from ...module_utils._core import Change, Finding, OperatorError, listed
from ...module_utils._nova.interface import ExpectedService, differences
from ...module_utils._openstack.models import ComputeService
from ...module_utils._verify import drift
from .._openstack import sdk
from .._run.settings import note_status
from .member import Member

_UNCHECKED = "Fix that, or put cloud in edpm_verify_ignore to do without this check."
_LOG = "Read nova-compute's log on the host, and see that it reaches the broker."


@dataclass(frozen=True)
class View:
    """The hosts' names are in lower case, since Nova finds a host in any."""

    services: Mapping[str, ComputeService]
    # The id for each host. Nova leaves out those that no cell mapping names, and lists none while a cell is down.
    hypervisors: Mapping[str, str]
    providers: frozenset[str]
    in_down_cells: Collection[str] = ()


def check(hosts: Mapping[str, Member]) -> Iterator[tuple[str, Finding]]:
    """Each cloud that the hosts name is asked once."""
    for cloud in sorted({member.cloud for member in hosts.values() if member.service}):
        expected = {name: member.service for name, member in hosts.items() if member.service and member.cloud == cloud}
        try:
            view = _view_of(cloud)
        except OperatorError as error:
            finding = Finding("cloud", "", f"Its service and mapping were not checked. {error}", _UNCHECKED)
            yield from ((name, finding) for name in expected)
        else:
            for name in expected:
                if service := view.services.get(expected[name].name.lower()):
                    note_status(name, drained=service.drained)
            yield from ((name, finding) for name in expected for finding in findings(view, expected[name]))


def _view_of(cloud: str) -> View:
    api = sdk.connect(cloud)
    services = {service.host.lower(): service for service in api.services()}
    if lost := api.hosts_of_down_cells():
        Display().warning(f"The cell of {listed(sorted(lost), 3)} is down, so no mapping or provider was checked.")
        return View(services, {}, frozenset(), lost)
    hypervisors = {node.host.lower(): node.id for node in api.hypervisors()}
    return View(services, hypervisors, frozenset(provider.uuid for provider in api.providers()))


def findings(view: View, expected: ExpectedService) -> Iterator[Finding]:
    """A service that an operator disabled is as they meant it."""
    name, key = expected.name, expected.name.lower()
    if key in view.in_down_cells:
        yield Finding("cloud", "", "Its service was not checked, since its cell does not answer.", _UNCHECKED)
        return
    if (service := view.services.get(key)) is None:
        advice = "Run deploy on this host, and see that the controller's credentials are for the same cloud."
        yield Finding("service", "edpm_nova", f"Nova has no compute service named {name}.", advice)
        return
    if service.forced_down:
        advice = "Undo that with `openstack compute service set --up`."
        yield Finding("service", "", "The service is forced down.", advice)
    elif problem := service.problem:
        yield Finding("service", "edpm_nova", f"{problem[0].upper()}{problem[1:]}.", _LOG)
    if key not in view.hypervisors and not view.in_down_cells:
        advice = "Run the playbook cells, or `nova-manage cell_v2 discover_hosts` on the control plane."
        yield Finding("unmapped", "edpm_nova_cells", f"{name} is not mapped to a cell.", advice)
    elif key in view.hypervisors and view.hypervisors[key] not in view.providers:
        yield Finding("service", "edpm_nova", "Placement has no resource provider for it.", _LOG)
    yield from drift.findings("edpm_nova", list(map(Change, differences(expected, service))))
