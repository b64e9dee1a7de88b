"""What emptying a host means for each of its instances. Does no I/O."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._openstack.states import ABANDONED_AFTER
from .._openstack.compute import Instance, Migration, same_host

_AT_REST = frozenset(("stopped", "suspended", "shelved", "soft-delete", "error"))
_ADVICE = {
    "error": "is in ERROR, so Nova will not move it. Mend it, stop it or delete it",
    "rescued": "is in rescue mode, so Nova will not move it. Unrescue it",
    "resized": "has a resize that is not confirmed. Confirm or revert it",
    "suspended": "is suspended, so Nova will not move it. Resume it",
    "shelved": "is shelved, and still has its disk here. Offload it",
    "soft-delete": "is deleted, but can still be restored. Force its deletion, or restore it",
}


@dataclass(frozen=True)
class Policy:
    """for_good: nothing may stay. shut_down: an instance that did not move may be stopped."""

    for_good: bool
    shut_down: bool = False


@dataclass(frozen=True)
class Scene:
    """arriving are on their way to the host. domains maps libvirt's UUIDs to whether they run, with their names."""

    host: str
    instances: Sequence[Instance] = ()
    arriving: Sequence[Instance] = ()
    migrations: Sequence[Migration] = ()
    domains: Mapping[str, tuple[str, bool]] = field(default_factory=dict)
    service_up: bool = True


@dataclass
class Plan:
    """waits and obstacles are sentences. Instances that may stay are in no list."""

    live: list[Instance] = field(default_factory=list)
    cold: list[Instance] = field(default_factory=list)
    confirm: list[str] = field(default_factory=list)
    stop: list[Instance] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [
            *(f"live-migrate {instance}" for instance in self.live),
            *(f"migrate the stopped instance {instance}" for instance in self.cold),
            *(f"confirm the migration of {instance}" for instance in self.confirm),
            *(f"shut down {instance}" for instance in self.stop),
            *(f"wait while {wait}" for wait in self.waits),
        ]


def plan(scene: Scene, policy: Policy, failed: Mapping[str, str], ours: Collection[str]) -> Plan:
    """failed says why an instance did not move in this run. ours are the instances that we migrated cold."""
    result = Plan()
    for instance in scene.instances:
        _place(result, instance, scene, policy, failed.get(instance.id))
    result.waits += [f"{instance} is arriving" for instance in scene.arriving]
    known = {instance.id for instance in (*scene.instances, *scene.arriving)}
    for migration in scene.migrations:
        if migration.instance not in known:
            _follow(result, migration, scene, policy, migration.instance in ours)
    known |= {item.instance for item in scene.migrations if item.status != "finished" and item.idle < ABANDONED_AFTER}
    known |= set(result.confirm)
    result.obstacles += [
        f"libvirt has the guest {name} ({uuid}), which Nova does not have on this host. "
        + ("Move it, or shut it down and undefine it" if policy.for_good else "Move it or shut it down")
        for uuid, (name, running) in scene.domains.items()
        if uuid not in known and (running or policy.for_good)
    ]
    return result


def _place(result: Plan, instance: Instance, scene: Scene, policy: Policy, failure: str | None) -> None:
    running = scene.domains.get(instance.id, ("", False))[1]
    if instance.state in _AT_REST and not (instance.task or running or policy.for_good):
        return
    if not scene.service_up:
        result.obstacles.append(f"{instance} cannot move while nova-compute is down. Bring that up first")
    elif instance.task or instance.state == "building":
        result.waits.append(f"{instance} is {instance.task or instance.state}")
    elif instance.state == "active" and failure and policy.shut_down:
        result.stop.append(instance)
    elif failure and instance.state in ("active", "paused", "stopped"):
        result.obstacles.append(f"{instance} did not move: {failure}")
    elif instance.state in ("active", "paused"):
        result.live.append(instance)
    elif instance.state == "stopped" and running:
        result.obstacles.append(f"{instance} is stopped for Nova, but runs in libvirt. Start it through Nova")
    elif instance.state == "stopped":
        result.cold.append(instance)
    else:
        advice = _ADVICE.get(instance.state, f"is in the state {instance.state}, so Nova will not move it")
        result.obstacles.append(f"{instance} {advice}" + f" ({failure})" * bool(failure))


def _follow(result: Plan, migration: Migration, scene: Scene, policy: Policy, ours: bool) -> None:
    """A migration whose instance is on another host. Until it ends, this host has a part in it."""
    what = f"the {migration.kind} of {migration.instance}"
    if migration.status == "finished":
        ours = ours and migration.kind == "migration" and same_host(migration.source, scene.host)
        if ours and scene.service_up:
            result.confirm.append(migration.instance)
        elif ours:
            result.obstacles.append(f"{what} cannot be confirmed while nova-compute is down. Bring that up first")
        elif policy.for_good:
            result.obstacles.append(f"{what} can still be reverted to this host. Confirm or revert it")
    elif migration.idle < ABANDONED_AFTER:
        result.waits.append(f"{what} is {migration.status}")
    elif policy.for_good:
        result.obstacles.append(
            f"{what} has been {migration.status} for over a day, and Nova deletes no service with such a record. "
            "Abort it, or set its status to error in the cell's database"
        )
