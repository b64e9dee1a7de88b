"""What Nova and Placement say of services, instances and migrations. Does no I/O."""

from __future__ import annotations

import time
from dataclasses import dataclass
from datetime import datetime, timezone

from . import reasons

MIGRATION_ENDED = frozenset(("confirmed", "reverted", "error", "failed", "completed", "cancelled", "done"))
# Nova leaves the record of a migration that died as it was, for ever.
ABANDONED_AFTER = 24 * 3600
# The key in an instance's metadata.
ON_DRAIN = "edpm_on_drain"


@dataclass(frozen=True)
class ComputeService:
    """updated_at is the time of its last report, by the control plane's clock."""

    id: str
    host: str
    zone: str = "nova"
    up: bool = True
    enabled: bool = True
    disabled_reason: str | None = None
    forced_down: bool = False
    updated_at: str | None = None

    @property
    def auto_disabled(self) -> bool:
        """Nova disables a service that lost libvirt, and undoes that by itself, at a moment of its own choosing."""
        return (self.disabled_reason or "").startswith("AUTO:")

    @property
    def drained(self) -> bool:
        return not self.enabled and (self.disabled_reason or "").startswith(reasons.DRAIN)

    @property
    def problem(self) -> str | None:
        """A clause that says why it takes no instances, unless an operator has disabled it."""
        if self.forced_down:
            return "the service is forced down; undo that with `openstack compute service set --up`"
        if not self.up:
            return "the control plane sees the service as down"
        return f"Nova has disabled the service ({self.disabled_reason})" if self.auto_disabled else None


@dataclass(frozen=True)
class Hypervisor:
    """id is the host's compute_id, and the UUID of its resource provider."""

    id: str
    name: str
    host: str


@dataclass(frozen=True)
class Aggregate:
    id: int
    name: str
    zone: str | None
    hosts: tuple[str, ...] = ()

    def has(self, host: str) -> bool:
        return any(same_host(member, host) for member in self.hosts)


@dataclass(frozen=True)
class Provider:
    uuid: str
    name: str
    parent: str | None = None


@dataclass(frozen=True)
class Instance:
    """state is Nova's vm_state, and task its task_state. idle is the seconds since its record last changed."""

    id: str
    name: str
    host: str | None
    state: str
    task: str | None = None
    idle: float = 0
    # The most that a live migration copies, as Nova counts it: memory and each local disk, none under 2 GiB.
    gib: float = 0
    # What its metadata asks for in place of a migration.
    on_drain: str = ""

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
    id: int = 0

    @property
    def in_flight(self) -> bool:
        """One that is "finished" has not ended, but nothing moves until someone confirms or reverts it."""
        return self.status != "finished" and self.status not in MIGRATION_ENDED

    @property
    def abandoned(self) -> bool:
        return self.idle > ABANDONED_AFTER


def same_host(reported: str | None, host: str) -> bool:
    """Nova's database finds a host in any letter case, and answers with the spelling that it has stored."""
    return reported is not None and reported.lower() == host.lower()


def seconds_since(stamp: str) -> float:
    return time.time() - datetime.fromisoformat(stamp.removesuffix("Z")).replace(tzinfo=timezone.utc).timestamp()
