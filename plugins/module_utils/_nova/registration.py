"""A host as the control plane sees it: its service, resource provider, migrations and availability zone."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from .._openstack.client import Cloud, CloudError
from .._openstack.states import ABANDONED_AFTER, Service, is_auto_disabled, is_in_flight
from .wanted import digest

# Marks a service that we disabled, so that one that an operator disabled is never enabled by us.
DISABLED_REASON = "edpm_nova_schedulable is false"


def service_of(cloud: Cloud, host: str) -> Service | None:
    found = cloud.get("compute", "/os-services", {"binary": "nova-compute", "host": host})["services"]
    return found[0] if found else None


def has_provider(cloud: Cloud, compute_id: str | None) -> bool:
    try:
        return bool(
            compute_id and cloud.get("placement", f"/resource_providers/{compute_id}/inventories")["inventories"]
        )
    except CloudError as error:
        if error.status != 404:
            raise
        return False


def ailment(service: Service) -> str | None:
    if service["forced_down"]:
        return "the service is forced down; undo that with `openstack compute service set --up`"
    if service["state"] != "up":
        return "the control plane sees the service as down"
    if is_auto_disabled(service):
        return f"Nova has disabled the service ({service['disabled_reason']})"
    return None


def migrations_in_flight(cloud: Cloud, host: str) -> list[str]:
    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - ABANDONED_AFTER))
    found = cloud.get("compute", "/os-migrations", {"host": host})["migrations"]
    return [
        f"{item['instance_uuid']} ({item['status']})"
        for item in found
        if is_in_flight(item["status"]) and (item["updated_at"] or item["created_at"]) > since
    ]


def confirmed(cloud: Cloud, claims: Sequence[Mapping[str, Any]]) -> list[str]:
    """The compute_ids of the hosts that are up and as they should be, from two calls however many there are."""
    services = cloud.get("compute", "/os-services", {"binary": "nova-compute"})
    providers = cloud.get("placement", "/resource_providers")
    by_host = {digest(service["host"]): service for service in services["services"]}
    provided = {provider["uuid"] for provider in providers["resource_providers"]}
    return [
        claim["compute_id"]
        for claim in claims
        if (service := by_host.get(claim["host"]))
        and claim["compute_id"] in provided
        and not ailment(service)
        and not status_change(service, claim["schedulable"])
        and claim["zone"] in (None, digest(service["zone"]))
    ]


def zone_is_settled(zone: str | None) -> bool:
    """False while the host is in an aggregate that we put it in, and that it should leave."""
    return _state.read_record("nova/zone").get("zone") in (None, zone)


def arrange(cloud: Cloud, service: Service, zone: str | None, schedulable: bool, *, check_mode: bool) -> list[str]:
    """Give the service its status and zone, and return what that took."""
    done = []
    if change := status_change(service, schedulable):
        done.append(f"the service is {change['status']}")
        if not check_mode:
            cloud.call("compute", "PUT", f"/os-services/{service['id']}", change)
    if zone not in (None, service["zone"]) or not zone_is_settled(zone):
        done.append(f"the host is in the zone {zone}" if zone else f"the host leaves the zone {service['zone']}")
        if not check_mode:
            _move(cloud, service["host"], zone)
    return done


def status_change(service: Service, schedulable: bool) -> dict[str, str] | None:
    if not schedulable and service["status"] == "enabled":
        return {"status": "disabled", "disabled_reason": DISABLED_REASON}
    return {"status": "enabled"} if schedulable and service["disabled_reason"] == DISABLED_REASON else None


def _move(cloud: Cloud, host: str, zone: str | None) -> None:
    ours = _state.read_record("nova/zone").get("zone")
    aggregates = cloud.get("compute", "/os-aggregates")["aggregates"]
    elsewhere = [item for item in aggregates if host in item["hosts"] and item["availability_zone"] not in (None, zone)]
    if zone and (foreign := [item for item in elsewhere if item["name"] != ours]):
        raise OperatorError(
            f"edpm_nova_availability_zone is {zone}, but the aggregate {foreign[0]['name']} keeps {host} in the zone "
            f"{foreign[0]['availability_zone']}. Take the host out of that aggregate, or correct the variable."
        )
    for aggregate in elsewhere:
        if aggregate["name"] == ours:
            cloud.call("compute", "POST", f"/os-aggregates/{aggregate['id']}/action", {"remove_host": {"host": host}})
    _state.write_record("nova/zone", {"zone": zone})
    if zone and host not in ((aggregate := _aggregate_of(cloud, zone))["hosts"] or ()):
        cloud.call("compute", "POST", f"/os-aggregates/{aggregate['id']}/action", {"add_host": {"host": host}})


def _aggregate_of(cloud: Cloud, zone: str) -> Mapping[str, Any]:
    try:
        cloud.call("compute", "POST", "/os-aggregates", {"aggregate": {"name": zone, "availability_zone": zone}})
    except CloudError as error:
        if error.status != 409:  # It exists, perhaps from another host of this batch.
            raise
    for aggregate in cloud.get("compute", "/os-aggregates")["aggregates"]:
        if aggregate["name"] == zone == aggregate["availability_zone"]:
            return dict(aggregate)
    raise OperatorError(f"An aggregate named {zone} exists, but is not in the zone {zone}. Rename it, or set its zone.")
