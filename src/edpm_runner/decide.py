"""Which roles of a host must run, and why. Pure."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .playbooks import DEPENDS_ON

Digests = Mapping[str, str]
_KEY = "the key of the state folder"


@dataclass(frozen=True)
class RolePlan:
    digests: Digests
    unknowable: Sequence[str] = ()


@dataclass(frozen=True)
class HostPlan:
    """A host's inputs as they are now. place is the digest of its address."""

    place: str
    roles: Mapping[str, RolePlan]


@dataclass(frozen=True)
class Record:
    """The inputs of a role's last complete run on a host. A withdrawn record only serves to explain."""

    digests: Digests
    # The summaries that the roles it depends on had at that time.
    after: Digests
    place: str
    completed: float
    run_id: str
    withdrawn: str = ""

    @property
    def summary(self) -> str:
        return hashlib.sha256(json.dumps(self.digests, sort_keys=True).encode()).hexdigest()[:24]


def summaries_for(role: str, records: Mapping[str, Record]) -> dict[str, str]:
    return {other: records[other].summary for other in DEPENDS_ON[role] if other in records}


def due_roles(
    plan: HostPlan, records: Mapping[str, Record], *, now: float, force: bool = False, max_age: float | None = None
) -> dict[str, list[str]]:
    """Maps each role that must run to its reasons."""
    due: dict[str, list[str]] = {}
    for role in (role for role in DEPENDS_ON if role in plan.roles):
        reasons = ["--force was given"] if force else []
        if (record := records.get(role)) is None:
            reasons.append(f"{role} has no complete run on record" if records else "no complete run is on record")
        else:
            reasons += [record.withdrawn] if record.withdrawn else []
            reasons += [] if plan.roles[role].unknowable else _changes(record.digests, plan.roles[role].digests)
            # A record from the future was made under a wrong clock, so its age is unknown.
            if max_age is not None and abs(now - record.completed) > max_age:
                reasons.append("the last complete run is older than --max-age")
        reasons += plan.roles[role].unknowable
        if not reasons:
            reasons = _dependencies(role, records, due)
        if reasons:
            due[role] = reasons
    return due


def _changes(old: Digests, new: Digests) -> list[str]:
    if old == new:
        return []
    if old.get(_KEY) != new.get(_KEY):
        return [f"{_KEY} changed"]
    changed = [f"{name} changed" for name in new if old.get(name, new[name]) != new[name]]
    moved = [f"{name} is new" for name in new if name not in old] + [
        f"{name} is gone" for name in old if name not in new
    ]
    # A changed switch makes a role read other variables, which themselves did not change. Files do come and go.
    return changed + [reason for reason in moved if " in " in reason or not changed]


def _dependencies(role: str, records: Mapping[str, Record], due: Mapping[str, object]) -> list[str]:
    now = summaries_for(role, records)
    return [
        f"{role} depends on {other}, which {'runs' if other in due else 'has changed since'}"
        for other in DEPENDS_ON[role]
        if other in due or records[role].after.get(other) != now.get(other)
    ]
