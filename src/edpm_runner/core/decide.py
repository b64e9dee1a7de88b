"""Which roles of a host must run, and why. Pure."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .catalog import Role
from .model import Request

Digests = Mapping[str, str]
# The name of a digest, which records store.
_KEY = "the key of the state folder"


@dataclass(frozen=True)
class RolePlan:
    digests: Digests
    unknowable: Sequence[str] = ()


@dataclass(frozen=True)
class HostPlan:
    """A host's inputs as they are now. place is the digest of its address and of the way there."""

    place: str
    roles: Mapping[str, RolePlan]


@dataclass(frozen=True)
class Record:
    """The inputs of a role's last complete run on a host. withdrawn says why it is no longer valid."""

    digests: Digests
    # The summaries that the roles it depends on had at that time.
    after: Digests
    place: str
    completed: float
    run_id: str
    withdrawn: str = ""
    # Tells this run of the role from any other with the same inputs. Records of format 1 have none.
    serial: str = ""

    @property
    def summary(self) -> str:
        return hashlib.sha256((json.dumps(self.digests, sort_keys=True) + self.serial).encode()).hexdigest()[:24]


def summaries_for(role: Role, records: Mapping[str, Record]) -> dict[str, str]:
    return {other: records[other].summary for other in role.depends_on if other in records}


def due_roles(
    roles: Iterable[Role], plan: HostPlan, records: Mapping[str, Record], request: Request, now: float
) -> dict[str, list[str]]:
    """Maps each role that must run to its reasons. Only those of the plan count, since hosts differ in their roles."""
    due: dict[str, list[str]] = {}
    for role in (role for role in roles if role.name in plan.roles):
        inputs, reasons = plan.roles[role.name], ["--force was given"] * request.force
        if (record := records.get(role.name)) is None:
            reasons.append(f"{role.name} has no complete run on record" if records else "no complete run is on record")
        else:
            reasons += [record.withdrawn] if record.withdrawn else []
            reasons += [] if inputs.unknowable else _changes(record.digests, inputs.digests)
            if record.place != plan.place and not reasons:
                reasons.append("its record may be of another machine, which was reached in another way")
            # A record from the future was made under a wrong clock, so its age is unknown.
            if request.max_age is not None and abs(now - record.completed) > request.max_age:
                reasons.append("the last complete run is older than --max-age")
        if reasons := [*reasons, *inputs.unknowable] or _dependencies(role, records, due):
            due[role.name] = reasons
    return due


def _changes(old: Digests, new: Digests) -> list[str]:
    if old == new:
        return []
    if old.get(_KEY) != new.get(_KEY):
        return ["the key of the state directory changed"]
    changed = [f"{name} changed" for name in new if old.get(name, new[name]) != new[name]]
    moved = [f"{name} is new" for name in new if name not in old]
    moved += [f"{name} is gone" for name in old if name not in new]
    # A changed switch makes a role read other variables, which themselves did not change. Files do come and go.
    reasons = changed + [reason for reason in moved if " in " in reason or not changed]
    return [reason.replace(" names a folder ", " names a directory ") for reason in reasons]


def _dependencies(role: Role, records: Mapping[str, Record], due: Mapping[str, object]) -> list[str]:
    now = summaries_for(role, records)
    return [
        f"{role.name} depends on {other}, which {'runs' if other in due else 'has run since'}"
        for other in role.depends_on
        if other in due or records[role.name].after.get(other) != now.get(other)
    ]
