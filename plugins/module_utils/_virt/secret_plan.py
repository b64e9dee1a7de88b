"""What differs between a host's secrets and a task's. Finds every conflict, and does no I/O."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from .._core import OperatorError, listed
from .secret_model import Request, Secret, Usage, refusal


@dataclass(frozen=True)
class Step:
    """value is the one that was asked for, and sets_value says that the secret does not hold it yet."""

    before: Secret | None
    after: Secret | None
    value: bytes | None = field(default=None, repr=False)
    sets_value: bool = False

    @property
    def secret(self) -> Secret:
        return cast(Secret, self.after or self.before)

    @property
    def action(self) -> str:
        if self.before == self.after and not self.sets_value:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"


def plan(
    found: Mapping[str, Secret],
    requests: Sequence[Request],
    holds: Callable[[Secret, bytes], bool],
    purgeable: Collection[str] = (),
) -> list[Step]:
    """A step for each secret concerned. Removals come first, since they may free a usage.

    holds says whether a secret that was found has a value. purgeable are the UUIDs that go unless they are requested.
    """
    uuids: dict[Usage | None, str] = {secret.usage: secret.uuid for secret in found.values()}
    named = [(request, request.uuid or uuids.get(request.usage) or str(uuid.uuid4())) for request in requests]
    _refuse_duplicates(named)
    kept = {identifier for request, identifier in named if request.present}
    leaving = ({identifier for _request, identifier in named} | set(purgeable)) - kept
    steps = [Step(found[identifier], None) for identifier in sorted(leaving) if identifier in found]
    for request, identifier in named:
        before = found.get(identifier)
        if before and request.usage not in (None, before.usage):
            raise refusal(
                request.label,
                f"the UUID {identifier} has the usage {before.usage} on this host, not {request.usage}, and libvirt "
                "cannot change a usage. Correct uuid or usage_name, or first remove the secret by its uuid alone",
            )
        if not request.present:
            continue
        if (rival := uuids.get(request.usage, identifier)) != identifier and rival not in leaving:
            raise refusal(
                request.label,
                f"the usage {request.usage} belongs to the UUID {rival} on this host, so {identifier} cannot "
                "have it. Use that UUID, or remove that secret with state: absent",
            )
        differs = request.value is not None and not (before and holds(before, request.value))
        steps.append(Step(before, _wanted(request, identifier, before), request.value, differs))
    return steps


def _refuse_duplicates(named: Sequence[tuple[Request, str]]) -> None:
    seen: dict[str, Request] = {}
    for request, identifier in named:
        claims = [f"the UUID {identifier}"] + [f"the usage {request.usage}"] * bool(request.present and request.usage)
        for claim in claims:
            if (other := seen.setdefault(claim, request)) is not request:
                raise refusal(f"{other.label} and {request.label}", f"both have {claim}. Change or drop one")


def _wanted(request: Request, identifier: str, before: Secret | None) -> Secret:
    if before is None:
        if request.usage is None:
            raise refusal(request.label, f"no secret has the UUID {identifier}. Give usage_name to create it")
        before = Secret(identifier, request.usage)
    if before.private and request.private is False:
        raise refusal(
            request.label,
            f"the secret {before} is private, which libvirt cannot undo. Leave private out, or first remove the secret",
        )
    description = before.description if request.description is None else request.description
    return replace(before, private=before.private or bool(request.private), description=description, ephemeral=False)


def refuse_removing_used(guests: Mapping[Secret, Sequence[str]]) -> None:
    """guests has the names of those that refer to each secret that would be removed."""
    used = [f"{secret} is used by {listed(names, 10)}" for secret, names in guests.items() if names]
    if used:
        raise OperatorError(
            f"This would remove a secret that guests need: {'; '.join(used)}. Keep the secret (in the Ceph role, put "
            "its keyring back), move the guests to another, or set force (edpm_ceph_client_force_purge in the role). "
            "Nothing was changed."
        )


def diff(steps: Sequence[Step]) -> dict[str, Mapping[str, object]]:
    """Says that a value differs, and never shows it."""
    before, after = {}, {}
    for step in steps:
        if step.action == "unchanged":
            continue
        if step.before:
            before[step.secret.uuid] = step.before.public()
        if step.after:
            after[step.secret.uuid] = step.after.public()
        if step.sets_value:
            after[step.secret.uuid]["value"] = "(new, hidden)"
    return {"before": before, "after": after}
