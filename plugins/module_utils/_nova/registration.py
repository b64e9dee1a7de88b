"""A host's status and availability zone on the control plane."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from .._core import Change, Host, OperatorError
from .._openstack import reasons
from .._openstack.api import Api
from .._openstack.models import Aggregate, ComputeService
from .._openstack.transport import ApiError
from .wanted import ExpectedService

RECORD = "nova/zone"


def _status_change(service: ComputeService, schedulable: bool) -> Literal["enabled", "disabled"] | None:
    if schedulable:
        return "enabled" if service.disabled_reason in (reasons.UNSCHEDULABLE, reasons.RESTART) else None
    return "disabled" if service.enabled or service.disabled_reason == reasons.RESTART else None


def differences(wanted: ExpectedService, service: ComputeService) -> Iterator[str]:
    if status := _status_change(service, wanted.schedulable):
        yield f"its service should be {status}"
    if wanted.zone not in (None, service.zone):
        yield f"it is in the zone {service.zone}, and should be in {wanted.zone}"


def plan(host: Host, api: Api, wanted: ExpectedService, service: ComputeService) -> Iterator[Change]:
    if (status := _status_change(service, wanted.schedulable)) == "enabled":
        yield Change("enable the service", lambda: api.enable(service))
    elif status:
        yield Change("disable the service", lambda: api.disable(service, reasons.UNSCHEDULABLE))
    ours, zone = host.records.read(RECORD).get("zone"), wanted.zone
    if zone not in (None, service.zone) or ours not in (None, zone):
        summary = f"put the host in the zone {zone}" if zone else f"take the host out of the zone {service.zone}"
        yield Change(summary, lambda: _move(host, api, service.host, ours, zone))


def disable_for_restart(host: Host, api: Api, name: str) -> None:
    """Nova takes a stopped service for up for a minute, and sets the builds sent to it to ERROR when it starts.

    `plan` enables the service again, also after a run that was killed.
    """
    try:
        if (service := api.service(name)) and service.enabled and service.up:
            api.disable(service, reasons.RESTART)
    except ApiError as error:
        host.warn(f"The service could not be disabled, so a build that reaches it as it restarts may fail. {error}")


def enable_after_failure(host: Host, api: Api, name: str) -> None:
    try:
        if (service := api.service(name)) and service.disabled_reason == reasons.RESTART:
            api.enable(service)
    except ApiError as error:
        host.warn(f"The service may stay disabled until the next run. {error}")


def _move(host: Host, api: Api, name: str, ours: str | None, zone: str | None) -> None:
    """ours is the aggregate that we have put the host in."""
    elsewhere = [item for item in api.aggregates() if item.has(name) and item.zone not in (None, zone)]
    if zone and (foreign := [item for item in elsewhere if item.name != ours]):
        raise OperatorError(
            f"edpm_nova_availability_zone is {zone}, but the aggregate {foreign[0].name} keeps {name} in the zone "
            f"{foreign[0].zone}. Take the host out of that aggregate, or correct the variable."
        )
    for aggregate in elsewhere:
        if aggregate.name == ours:
            api.remove_host(aggregate, name)
    host.records.write(RECORD, {"zone": zone})
    if zone and not (aggregate := _aggregate_of(api, zone)).has(name):
        api.add_host(aggregate, name)


def _aggregate_of(api: Api, zone: str) -> Aggregate:
    try:
        api.create_aggregate(zone, zone)
    except ApiError as error:
        if error.status != 409:  # It exists, perhaps from another host of this batch.
            raise
    for aggregate in api.aggregates():
        if aggregate.name == zone == aggregate.zone:
            return aggregate
    raise OperatorError(f"An aggregate named {zone} exists, but is not in the zone {zone}. Rename it, or set its zone.")
