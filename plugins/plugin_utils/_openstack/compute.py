"""The requests to Nova and Placement that verifying, emptying and removing a host need."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ...module_utils._core.errors import OperatorError
from ...module_utils._openstack.states import MIGRATION_ENDED, Service
from . import connection as _cloud

# From 2.69 a cell that is down shows as such, and is not merely left out.
# From 2.88 the list of hypervisors would call every host for its uptime.
_VERSIONS = {"compute": "2.69", "placement": "1.28"}
_HOST = "OS-EXT-SRV-ATTR:host"


class RefusedError(OperatorError):
    """The control plane answered a request with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Instance:
    """state is Nova's vm_state, and task what it is doing to the instance just now."""

    id: str
    name: str
    host: str | None
    state: str
    task: str | None = None

    def __str__(self) -> str:
        return f"{self.name!r} ({self.id})"


@dataclass(frozen=True)
class Migration:
    """idle is the seconds since its record last changed."""

    instance: str
    kind: str
    status: str
    source: str | None
    idle: float = 0


class ComputeApi:
    def __init__(self, cloud: str) -> None:
        self._connection = _cloud.connect(cloud)

    def service(self, host: str) -> Service | None:
        found = self._call("compute", "GET", "/os-services", params={"binary": "nova-compute", "host": host})
        for service in found["services"]:
            if "id" not in service:
                raise OperatorError(f"The cell of {host} does not answer, so its instances cannot be known. Mend it.")
        if len(found["services"]) > 1:
            raise OperatorError(f"Several cells have a compute service named {host}. Delete those that are stale.")
        return next(iter(found["services"]), None)

    def services(self) -> list[Service]:
        """Those of all hosts, less the bare names that Nova lists for a cell that is down."""
        found = self._call("compute", "GET", "/os-services", params={"binary": "nova-compute"})
        return [service for service in found["services"] if "id" in service]

    def disable(self, service: Service, reason: str) -> None:
        self._call("compute", "PUT", f"/os-services/{service['id']}", {"status": "disabled", "disabled_reason": reason})

    def enable(self, service: Service) -> None:
        self._call("compute", "PUT", f"/os-services/{service['id']}", {"status": "enabled"})

    def delete_service(self, service: Service) -> None:
        self._find("compute", "DELETE", f"/os-services/{service['id']}")

    def hypervisors(self) -> Iterator[dict[str, Any]]:
        """A page from which Nova dropped an unmapped host has no link to the next, so only an empty one is the last."""
        params: dict[str, str] = {}
        while page := self._call("compute", "GET", "/os-hypervisors/detail", params=params)["hypervisors"]:
            yield from page
            params = {"marker": page[-1]["id"]}

    def nodes(self, host: str) -> dict[str, str]:
        """The names of a host's hypervisors by their IDs, which are those of their resource providers too."""
        return {
            node["id"]: node["hypervisor_hostname"]
            for node in self.hypervisors()
            if same_host(node["service"]["host"], host)
        }

    def host_of(self, node: str) -> str | None:
        found = self._find("compute", "GET", f"/os-hypervisors/{node}")
        return str(found["hypervisor"]["service"]["host"]) if found else None

    def aggregates(self, host: str) -> list[str]:
        found = self._call("compute", "GET", "/os-aggregates")["aggregates"]
        return [item["name"] for item in found if any(same_host(member, host) for member in item["hosts"] or ())]

    def instances(self, host: str) -> list[Instance]:
        """Those of all projects. Nova leaves out the soft-deleted ones, and all those of a cell that is down."""
        listed = map(_instance, self._pages("/servers/detail", "servers", {"all_tenants": "1", "host": host}))
        return [instance for instance in listed if same_host(instance.host, host)]

    def instance(self, instance: str) -> Instance | None:
        found = self._find("compute", "GET", f"/servers/{instance}")
        return _instance(found["server"]) if found else None

    def act(self, instance: str, action: str, arguments: Mapping[str, Any] | None = None) -> None:
        self._call("compute", "POST", f"/servers/{instance}/action", {action: arguments})

    def last_failure(self, instance: str) -> str:
        """Why the latest action on an instance failed, as far as Nova tells."""
        path = f"/servers/{instance}/os-instance-actions"
        for action in (self._find("compute", "GET", path) or {}).get("instanceActions", [])[:1]:
            events = self._call("compute", "GET", f"{path}/{action['request_id']}")["instanceAction"].get("events", [])
            steps = [event["event"] for event in events if event["result"] == "Error"]
            if "NoValidHost" in str(events) or any("conductor" in step for step in steps):
                return f"Nova found no host that takes it; its logs say why under {action['request_id']}"
            return f"Nova's logs say why under {action['request_id']}"
        return "Nova gives no reason"

    def migrations(self, host: str) -> list[Migration]:
        """Those from or to the host that have not ended."""
        return [
            Migration(
                item["instance_uuid"],
                item["migration_type"],
                item["status"],
                item["source_compute"],
                seconds_since(item["updated_at"] or item["created_at"]),
            )
            for item in self._pages("/os-migrations", "migrations", {"host": host}, key="uuid")
            if item["status"] not in MIGRATION_ENDED
        ]

    def providers(self, **filters: str) -> list[dict[str, Any]]:
        return list(self._call("placement", "GET", "/resource_providers", params=filters)["resource_providers"])

    def create_provider(self, provider: str, name: str) -> None:
        self._call("placement", "POST", "/resource_providers", {"uuid": provider, "name": name})

    def delete_provider(self, provider: str) -> None:
        self._find("placement", "DELETE", f"/resource_providers/{provider}")

    def consumers(self, provider: str) -> list[str]:
        found = self._find("placement", "GET", f"/resource_providers/{provider}/allocations")
        return list(found["allocations"]) if found else []

    def release(self, consumer: str, providers: set[str]) -> None:
        """Take a consumer's allocations off these providers, and leave it those that it has on others."""
        held = self._call("placement", "GET", f"/allocations/{consumer}")
        if providers & held["allocations"].keys():
            kept = {key: value for key, value in held["allocations"].items() if key not in providers}
            self._call("placement", "PUT", f"/allocations/{consumer}", {**held, "allocations": kept})

    def _pages(self, path: str, name: str, params: Mapping[str, str], key: str = "id") -> Iterator[dict[str, Any]]:
        while True:
            page = self._call("compute", "GET", path, params=params)
            yield from page[name]
            if not (page[name] and page.get(f"{name}_links")):
                return
            params = {**params, "marker": page[name][-1][key]}

    def _find(self, service: str, method: str, path: str) -> dict[str, Any] | None:
        try:
            return self._call(service, method, path)
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def _call(
        self, service: str, method: str, path: str, body: Any = None, params: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        with _cloud.answering(f"reach the {service} service"):
            proxy = getattr(self._connection, service)
            # A control plane that restarts must not end a drain. Only a read is safe to repeat.
            again = {"connect_retries": 5, "status_code_retries": 5} if method == "GET" else {"connect_retries": 0}
            answer = proxy.request(
                path, method, json=body, params=params, microversion=_VERSIONS[service], raise_exc=False, **again
            )
        try:
            content = answer.json() if answer.content else {}
        except ValueError:
            content = None
        if answer.ok and isinstance(content, dict):
            return content
        advice = " The controller's credentials must be an administrator's." * (answer.status_code == 403)
        raise RefusedError(
            f"The {service} service answered {method} {path} with {answer.status_code}: {_complaint(content)}.{advice}",
            answer.status_code,
        )


def same_host(reported: str | None, host: str) -> bool:
    """Nova's database finds a host in any letter case, and answers with the spelling that it has stored."""
    return reported is not None and reported.lower() == host.lower()


def _instance(server: Mapping[str, Any]) -> Instance:
    if "name" not in server:
        raise OperatorError(f"The cell of the instance {server['id']} does not answer. Mend it.")
    if _HOST not in server:
        raise OperatorError("Nova does not show where instances are. Give the controller an administrator's login.")
    state, task = server["OS-EXT-STS:vm_state"], server["OS-EXT-STS:task_state"]
    return Instance(server["id"], server["name"], server[_HOST], state, task)


def seconds_since(stamp: str) -> float:
    return time.time() - datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()


def _complaint(content: Any) -> str:
    """Nova wraps its message in one object, and Placement in a list of them."""
    try:
        (inner,) = content.values()
        text = inner[0]["detail"] if isinstance(inner, list) else inner["message"]
    except (AttributeError, LookupError, TypeError, ValueError):
        return "no reason is given"
    return " ".join(text.split()).rstrip(".")
