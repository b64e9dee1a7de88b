"""All that the collection asks of Nova and Placement, from a host and from the controller alike."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from .._core import OperatorError
from .models import (
    MIGRATION_ENDED,
    ON_DRAIN,
    Aggregate,
    ComputeService,
    Hypervisor,
    Instance,
    Migration,
    Provider,
    same_host,
    seconds_since,
)
from .transport import ApiError, Transport, call

_HOST = "OS-EXT-SRV-ATTR:host"


class Api:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def service(self, host: str) -> ComputeService | None:
        """Nova's filter by host minds the letter case, and passes every host of a cell that is down."""
        for query in ({"host": host}, {}):
            listed = self._get("compute", "/os-services", binary="nova-compute", **query)["services"]
            if found := [item for item in listed if same_host(item["host"], host)]:
                break
        if any("id" not in item for item in found):
            raise ApiError(f"The cell of {host} does not answer, so its instances cannot be known. Fix that.")
        if len(found) > 1:
            raise OperatorError(f"Nova has several compute services named {host}. Delete those that are stale.")
        return _service(found[0]) if found else None

    def services(self) -> list[ComputeService]:
        """Those of all hosts, less the bare names that Nova lists for a cell that is down."""
        listed = self._get("compute", "/os-services", binary="nova-compute")["services"]
        return [_service(item) for item in listed if "id" in item]

    def hosts_of_down_cells(self) -> set[str]:
        """In lower case. While there are any, Nova answers no request about hypervisors."""
        listed = self._get("compute", "/os-services", binary="nova-compute")["services"]
        return {item["host"].lower() for item in listed if "id" not in item}

    def has_microversion(self, microversion: str) -> bool:
        with _accepting(406):
            return bool(call(self._transport, "compute", "GET", "/flavors?limit=1", microversion=microversion))
        return False

    def disable(self, service: ComputeService, reason: str) -> None:
        self._set_status(service, "disable-log-reason", "disabled", disabled_reason=reason)

    def enable(self, service: ComputeService) -> None:
        self._set_status(service, "enable", "enabled")

    def delete_service(self, service: ComputeService) -> None:
        self._find("compute", "DELETE", f"/os-services/{service.id}")

    def hypervisors(self) -> Iterator[Hypervisor]:
        """A page from which Nova dropped an unmapped host has no link to the next, so only an empty one is the last."""
        query: dict[str, str] = {}
        while page := self._get("compute", "/os-hypervisors/detail", **query)["hypervisors"]:
            yield from (Hypervisor(item["id"], item["hypervisor_hostname"], item["service"]["host"]) for item in page)
            query = {"marker": page[-1]["id"]}

    def nodes(self, host: str) -> dict[str, str]:
        """The names of a host's hypervisors by their IDs."""
        return {node.id: node.name for node in self.hypervisors() if same_host(node.host, host)}

    def host_of(self, node: str) -> str | None:
        found = self._find("compute", "GET", f"/os-hypervisors/{node}")
        return str(found["hypervisor"]["service"]["host"]) if found else None

    def aggregates(self) -> list[Aggregate]:
        return [
            Aggregate(item["id"], item["name"], item["availability_zone"], tuple(item["hosts"] or ()))
            for item in self._get("compute", "/os-aggregates")["aggregates"]
        ]

    def create_aggregate(self, name: str, zone: str) -> None:
        self._call("compute", "POST", "/os-aggregates", {"aggregate": {"name": name, "availability_zone": zone}})

    def add_host(self, aggregate: Aggregate, host: str) -> None:
        self._call("compute", "POST", f"/os-aggregates/{aggregate.id}/action", {"add_host": {"host": host}})

    def remove_host(self, aggregate: Aggregate, host: str) -> None:
        self._call("compute", "POST", f"/os-aggregates/{aggregate.id}/action", {"remove_host": {"host": host}})

    def instances(self, host: str) -> list[Instance]:
        """Those of all projects. Nova leaves out the soft-deleted ones, and all those of a cell that is down."""
        listed = map(_instance, self._pages("/servers/detail", "servers", "id", all_tenants="1", host=host))
        return [instance for instance in listed if same_host(instance.host, host)]

    def instance(self, instance: str) -> Instance | None:
        found = self._find("compute", "GET", f"/servers/{instance}")
        return _instance(found["server"]) if found else None

    def act(self, instance: str, action: str, arguments: Mapping[str, object] | None = None) -> None:
        self._call("compute", "POST", f"/servers/{instance}/action", {action: arguments})

    def running_actions(self, instance: str, endings: tuple[str, ...], seconds: int) -> Iterator[str]:
        """The actions with such a name that a service has begun in the last seconds, and has not finished."""
        path = f"/servers/{instance}/os-instance-actions"
        since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds))
        for action in self._find("compute", "GET", f"{path}?changes-since={since}").get("instanceActions", ()):
            if action["action"].endswith(endings):
                details = self._find("compute", "GET", f"{path}/{action['request_id']}").get("instanceAction", {})
                if not all(event["finish_time"] for event in details.get("events", ())):
                    yield action["action"]

    def last_failure(self, instance: str) -> str:
        """Why the latest action on an instance failed, as far as Nova tells."""
        path = f"/servers/{instance}/os-instance-actions"
        for action in self._find("compute", "GET", path).get("instanceActions", [])[:1]:
            events = self._get("compute", f"{path}/{action['request_id']}")["instanceAction"].get("events", [])
            steps = [event["event"] for event in events if event["result"] == "Error"]
            if "NoValidHost" in str(events) or any("conductor" in step for step in steps):
                return f"Nova found no host that takes it; its logs say why under {action['request_id']}"
            return f"Nova's logs say why under {action['request_id']}"
        return "Nova gives no reason"

    def migrations(self, host: str, ended_within: int = 0) -> list[Migration]:
        """Those from or to the host that have not ended, or that did in the last seconds."""
        listed = map(_migration, self._pages("/os-migrations", "migrations", "uuid", host=host))
        return [each for each in listed if each.status not in MIGRATION_ENDED or max(each.idle, 0) < ended_within]

    def last_migration(self, instance: str) -> Migration | None:
        return next(map(_migration, self._get("compute", "/os-migrations", instance_uuid=instance)["migrations"]), None)

    def abort(self, migration: Migration) -> None:
        """Nova refuses for one that has just ended, or that has gone over to post-copy, and that is no error."""
        with _accepting(400, 404, 409):
            self._call("compute", "DELETE", f"/servers/{migration.instance}/migrations/{migration.id}")

    def check_placement(self) -> None:
        """Raise unless it answers."""
        self._get("placement", "/")

    def providers(self, **filters: str) -> list[Provider]:
        listed = self._get("placement", "/resource_providers", **filters)["resource_providers"]
        return [Provider(item["uuid"], item["name"], item["parent_provider_uuid"]) for item in listed]

    def has_inventory(self, provider: str) -> bool:
        return bool(self._find("placement", "GET", f"/resource_providers/{provider}/inventories").get("inventories"))

    def create_provider(self, provider: str, name: str) -> None:
        with _accepting(409):
            body = {"uuid": provider, "name": name}
            call(self._transport, "placement", "POST", "/resource_providers", body, idempotent=True)

    def delete_provider(self, provider: str) -> None:
        self._find("placement", "DELETE", f"/resource_providers/{provider}")

    def consumers(self, provider: str) -> dict[str, dict[str, int]]:
        """Each with its amount of each resource class there."""
        found = self._find("placement", "GET", f"/resource_providers/{provider}/allocations")
        return {consumer: held["resources"] for consumer, held in found.get("allocations", {}).items()}

    def candidates(self, resources: Mapping[str, int]) -> dict[str, dict[str, int]]:
        """The providers that could give these, each with what it has free."""
        asked = ",".join(f"{name}:{amount}" for name, amount in resources.items())
        summaries = self._get("placement", "/allocation_candidates", resources=asked)["provider_summaries"]
        return {
            provider: {name: each["capacity"] - each["used"] for name, each in summary["resources"].items()}
            for provider, summary in summaries.items()
        }

    def release(self, consumer: str, providers: set[str]) -> None:
        """Take a consumer's allocations off these providers, and leave it those that it has on others."""
        held = self._get("placement", f"/allocations/{consumer}")
        if providers & held["allocations"].keys():
            kept = {key: value for key, value in held["allocations"].items() if key not in providers}
            # A repeat of a request that took effect is a conflict. What is left keeps its provider from being deleted.
            with _accepting(409):
                self._call("placement", "PUT", f"/allocations/{consumer}", {**held, "allocations": kept})

    def _set_status(self, service: ComputeService, action: str, status: str, **reason: str) -> None:
        """Nova looks for an ID in one cell after another, and fails at one that is down. A name needs a mapping."""
        with _accepting(404):
            body = {"host": service.host, "binary": "nova-compute", **reason}
            call(self._transport, "compute", "PUT", f"/os-services/{action}", body, microversion="2.52")
            return
        self._call("compute", "PUT", f"/os-services/{service.id}", {"status": status, **reason})

    def _pages(self, path: str, name: str, key: str, **query: str) -> Iterator[Any]:
        while True:
            page = self._get("compute", path, **query)
            yield from page[name]
            if not (page[name] and page.get(f"{name}_links")):
                return
            query["marker"] = page[name][-1][key]

    def _get(self, service: str, path: str, /, **query: str) -> Any:
        return self._call(service, "GET", f"{path}?{urlencode(query)}" if query else path)

    def _find(self, service: str, method: str, path: str) -> Any:
        """Empty if there is no such thing."""
        with _accepting(404):
            return self._call(service, method, path)
        return {}

    def _call(self, service: str, method: str, path: str, body: object = None) -> Any:
        return call(self._transport, service, method, path, body)


@contextlib.contextmanager
def _accepting(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise


def _service(item: Mapping[str, Any]) -> ComputeService:
    as_given = {key: item[key] for key in ("id", "host", "zone", "disabled_reason", "forced_down", "updated_at")}
    return ComputeService(up=item["state"] == "up", enabled=item["status"] == "enabled", **as_given)


def _instance(server: Mapping[str, Any]) -> Instance:
    if "name" not in server:
        raise ApiError(f"The cell of the instance {server['id']} does not answer. Fix that.")
    if _HOST not in server:
        raise OperatorError("Nova does not show where instances are. The credentials must be an administrator's.")
    state, task = server["OS-EXT-STS:vm_state"], server["OS-EXT-STS:task_state"]
    flavor = server.get("flavor", {})
    sizes = (flavor.get("ram", 0) / 1024, flavor.get("disk"), flavor.get("ephemeral"), (flavor.get("swap") or 0) / 1024)
    gib = sum(max(size, 2) for size in sizes if size)
    idle, on_drain = seconds_since(server["updated"]), server.get("metadata", {}).get(ON_DRAIN, "").strip().lower()
    return Instance(server["id"], server["name"], server[_HOST], state, task, idle, gib, on_drain)


def _migration(item: Mapping[str, Any]) -> Migration:
    idle = seconds_since(item["updated_at"] or item["created_at"])
    kind, source = item["migration_type"], item["source_compute"]
    return Migration(item["instance_uuid"], kind, item["status"], source, idle, item.get("id", 0))
