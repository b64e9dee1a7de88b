"""The hosts as the control plane sees them, from a few calls however many hosts there are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils import _nova_standing as standing
from ..module_utils._errors import OperatorError
from ..module_utils._verify_drift import drift
from ..module_utils._verify_finding import Finding
from . import _cloud

# From 2.53 a hypervisor's id is its resource provider's. From 2.88 the list would call every host for its uptime.
_MICROVERSION = "2.53"
_LOG = "Read nova-compute's log on the host, and see that it reaches the broker."


@dataclass(frozen=True)
class View:
    services: Mapping[str, standing.Service]
    hypervisors: Mapping[str, str]  # The id for each host. Nova leaves out those that no cell mapping names.
    providers: frozenset[str]


def check(hosts: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[str, Finding]]:
    """hosts has what each host should be. Each cloud that they name is asked once."""
    for cloud in sorted({wanted["cloud"] for wanted in hosts.values()}):
        members = {name: wanted for name, wanted in hosts.items() if wanted["cloud"] == cloud}
        try:
            view = look(cloud)
        except OperatorError as error:
            advice = "Mend that, or put cloud in edpm_verify_ignore to do without this check."
            finding = Finding("cloud", "", f"Its service and mapping were not checked. {error}", advice)
            yield from ((name, finding) for name in members)
        else:
            yield from ((name, finding) for name, wanted in members.items() for finding in judge(view, wanted))


def look(cloud: str) -> View:
    connection = _cloud.connect(cloud)

    def get(service: Any, path: str, **options: Any) -> Any:
        return service.get(path, raise_exc=True, **options).json()

    with _cloud.answering("list the compute services, hypervisors and resource providers"):
        query = {"binary": "nova-compute"}
        services = get(connection.compute, "/os-services", params=query, microversion=_MICROVERSION)["services"]
        providers = get(connection.placement, "/resource_providers")["resource_providers"]
        hypervisors: dict[str, str] = {}
        query = {}
        # A page from which Nova has dropped an unmapped host has no link to the next, so only an empty one is the last.
        while page := get(connection.compute, "/os-hypervisors/detail", params=query, microversion=_MICROVERSION)[
            "hypervisors"
        ]:
            hypervisors.update({item["service"]["host"]: item["id"] for item in page})
            query = {"marker": page[-1]["id"]}
    uuids = frozenset(provider["uuid"] for provider in providers)
    return View({service["host"]: service for service in services}, hypervisors, uuids)


def judge(view: View, wanted: Mapping[str, Any]) -> list[Finding]:
    """A service that an operator disabled is as they meant it."""
    name = wanted["name"]
    if (service := view.services.get(name)) is None:
        advice = "Run deploy on this host, and see that the controller's credentials are for the same cloud."
        return [Finding("service", "edpm_nova", f"Nova has no compute service named {name}.", advice)]
    findings = []
    if ailment := standing.ailment(service):
        problem, _separator, advice = ailment.partition("; ")
        role, advice = ("", f"{advice[0].upper()}{advice[1:]}.") if advice else ("edpm_nova", _LOG)
        findings.append(Finding("service", role, f"{problem[0].upper()}{problem[1:]}.", advice))
    if name not in view.hypervisors:
        advice = "Run the playbook cells, or `nova-manage cell_v2 discover_hosts` on the control plane."
        findings.append(Finding("unmapped", "edpm_nova_cells", f"{name} is not mapped to a cell.", advice))
    elif view.hypervisors[name] not in view.providers:
        findings.append(Finding("service", "edpm_nova", "Placement has no resource provider for it.", _LOG))
    names = []
    if change := standing.status_change(service, wanted["schedulable"]):
        names.append(f"its service should be {change['status']}")
    if wanted["zone"] not in (None, service["zone"]):
        names.append(f"it is in the zone {service['zone']}, and should be in {wanted['zone']}")
    return [*findings, *drift("edpm_nova", names)]
