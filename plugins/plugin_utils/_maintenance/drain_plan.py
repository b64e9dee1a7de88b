"""What emptying a host means for each of its instances. Does no I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._maintenance.state import Guest
from ...module_utils._openstack.models import ON_DRAIN, Instance, Migration, same_host

_AT_REST = frozenset(("stopped", "suspended", "shelved", "soft-delete", "error"))
_OWNER = "Only its owner can read the key, so have them"
_ADVICE = {
    "error": "is in ERROR, so Nova will not move it. Fix it, stop it or delete it",
    "rescued": "is in rescue mode, so Nova will not move it. Unrescue it",
    "resized": "has a resize that is not confirmed. Confirm or revert it",
    "suspended": "is suspended, so Nova will not move it. Resume it",
    "shelved": "is shelved, and still has its disk here. Offload it",
    "soft-delete": "is deleted, but can still be restored. Force its deletion, or restore it",
}


@dataclass(frozen=True)
class Policy:
    """for_good: nothing may stay. shut_down: an instance that did not move may be stopped.

    With a refusal, no instance may move, and that is said of each. With heeds_metadata, an instance may ask to be
    stopped or left, and with may_stay it can then remain, even where all others must go for good.
    """

    for_good: bool
    shut_down: bool = False
    refusal: str = ""
    heeds_metadata: bool = False
    may_stay: bool = False


@dataclass(frozen=True)
class Snapshot:
    """arriving are on their way to the host. guests are libvirt's, by UUID."""

    host: str
    instances: Sequence[Instance] = ()
    arriving: Sequence[Instance] = ()
    migrations: Sequence[Migration] = ()
    guests: Mapping[str, Guest] = field(default_factory=dict)
    service_up: bool = True


@dataclass
class Plan:
    """waits and obstacles are sentences. left stay at their own wish. Others that may stay are in no list."""

    live: list[Instance] = field(default_factory=list)
    cold: list[Instance] = field(default_factory=list)
    confirm: list[str] = field(default_factory=list)
    stop: list[Instance] = field(default_factory=list)
    left: list[Instance] = field(default_factory=list)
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


def plan(snapshot: Snapshot, policy: Policy, failed: Mapping[str, str], ours: Collection[str]) -> Plan:
    """failed says why an instance did not move in this run. ours are the instances that we migrated cold."""
    result = Plan()
    for instance in snapshot.instances:
        _place(result, instance, snapshot, policy, failed.get(instance.id))
    result.waits += [f"{instance} is arriving" for instance in snapshot.arriving]
    known = {instance.id for instance in (*snapshot.instances, *snapshot.arriving)}
    for migration in snapshot.migrations:
        if migration.instance not in known:
            _follow(result, migration, snapshot, policy, migration.instance in ours)
    known |= {item.instance for item in snapshot.migrations if item.in_flight and not item.abandoned}
    known |= set(result.confirm)
    result.obstacles += [
        f"libvirt has the guest {guest.name} ({uuid}), which Nova does not have on this host. "
        + ("Move it, or shut it down and undefine it" if policy.for_good else "Move it or shut it down")
        for uuid, guest in snapshot.guests.items()
        if uuid not in known and (guest.running or policy.for_good)
    ]
    return result


def _place(result: Plan, instance: Instance, snapshot: Snapshot, policy: Policy, failure: str | None) -> None:
    guest = snapshot.guests.get(instance.id, Guest("", running=False))
    running, locked = guest.running, "a vTPM" if guest.tpm else "an encrypted volume" * guest.encrypted
    if instance.state in _AT_REST and not (instance.task or running or policy.for_good):
        return
    wish = instance.on_drain if policy.heeds_metadata and instance.on_drain in ("stop", "leave") else ""
    at_rest = instance.state in _AT_REST and not (instance.task or running)
    if policy.may_stay and (wish == "leave" or (wish and at_rest)):
        result.left.append(instance)
    elif policy.refusal:
        result.obstacles.append(f"{instance} {policy.refusal}")
    elif not snapshot.service_up:
        result.obstacles.append(f"{instance} cannot move while nova-compute is down. Bring that up first")
    elif instance.task or instance.state == "building":
        result.waits.append(f"{instance} is {instance.task or instance.state}")
    elif wish == "stop" and instance.state == "active" and not locked and (policy.may_stay or not policy.for_good):
        result.stop.append(instance)
    elif wish:
        why = f", and has {locked}, so an administrator could not start it again" * bool(locked and wish == "stop")
        result.obstacles.append(
            f"{instance} is {instance.state}, and asks not to be moved ({ON_DRAIN}={wish}){why}. "
            "Have its owner deal with it, or set edpm_drain_heed_metadata: false"
        )
    elif locked and instance.state == "stopped" and not running:
        result.obstacles.append(f"{instance} has {locked}, so an administrator cannot migrate it. {_OWNER} move it")
    elif locked and instance.state in ("active", "paused") and (guest.tpm or failure):
        why = f"did not move ({failure})" if failure else "Nova does not live-migrate it"
        advice = f"{_OWNER} move it" + ", or stop it and start it afterwards" * (not policy.for_good)
        result.obstacles.append(f"{instance} has {locked}, and {why}. {advice}")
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


def _follow(result: Plan, migration: Migration, snapshot: Snapshot, policy: Policy, ours: bool) -> None:
    """A migration whose instance is on another host. Until it ends, this host has a part in it."""
    what = f"the {migration.kind} of {migration.instance}"
    if migration.status == "finished":
        ours = ours and migration.kind == "migration" and same_host(migration.source, snapshot.host)
        if ours and snapshot.service_up:
            result.confirm.append(migration.instance)
        elif ours:
            result.obstacles.append(f"{what} cannot be confirmed while nova-compute is down. Bring that up first")
        elif policy.for_good:
            result.obstacles.append(f"{what} can still be reverted to this host. Confirm or revert it")
    elif not migration.abandoned:
        result.waits.append(f"{what} is {migration.status}")
    elif policy.for_good:
        result.obstacles.append(
            f"{what} has been {migration.status} for over a day, and Nova deletes no service with such a record. "
            "Abort it, or set its status to error in the cell's database"
        )
