"""The hosts as the control plane sees them, from a few calls however many hosts there are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._core.errors import OperatorError
from ...module_utils._core.finding import Finding
from ...module_utils._nova import registration as standing
from ...module_utils._openstack.states import Service
from ...module_utils._verify_drift import drift
from .._openstack.compute import ComputeApi

_LOG = "Read nova-compute's log on the host, and see that it reaches the broker."
_FORCED_DOWN = Finding(
    "service", "", "The service is forced down.", "Undo that with `openstack compute service set --up`."
)


@dataclass(frozen=True)
class View:
    """The hosts' names are in lower case, since Nova finds a host in any."""

    services: Mapping[str, Service]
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
    api = ComputeApi(cloud)
    return View(
        {service["host"].lower(): service for service in api.services()},
        {node["service"]["host"].lower(): node["id"] for node in api.hypervisors()},
        frozenset(provider["uuid"] for provider in api.providers()),
    )


def judge(view: View, wanted: Mapping[str, Any]) -> list[Finding]:
    """A service that an operator disabled is as they meant it."""
    name, key = wanted["name"], wanted["name"].lower()
    if (service := view.services.get(key)) is None:
        advice = "Run deploy on this host, and see that the controller's credentials are for the same cloud."
        return [Finding("service", "edpm_nova", f"Nova has no compute service named {name}.", advice)]
    findings = []
    if ailment := standing.ailment(service):
        ailing = Finding("service", "edpm_nova", f"{ailment[0].upper()}{ailment[1:]}.", _LOG)
        findings.append(_FORCED_DOWN if service["forced_down"] else ailing)
    if key not in view.hypervisors:
        advice = "Run the playbook cells, or `nova-manage cell_v2 discover_hosts` on the control plane."
        findings.append(Finding("unmapped", "edpm_nova_cells", f"{name} is not mapped to a cell.", advice))
    elif view.hypervisors[key] not in view.providers:
        findings.append(Finding("service", "edpm_nova", "Placement has no resource provider for it.", _LOG))
    names = []
    if change := standing.status_change(service, wanted["schedulable"]):
        names.append(f"its service should be {change['status']}")
    if wanted["zone"] not in (None, service["zone"]):
        names.append(f"it is in the zone {service['zone']}, and should be in {wanted['zone']}")
    return [*findings, *drift("edpm_nova", names)]
