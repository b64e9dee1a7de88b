"""One planned step, and the one loop that carries a plan out."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from .errors import following
from .host import Host


def nothing() -> None:
    """For a step that has no work of this kind."""


@dataclass(frozen=True)
class Change:
    """summary and details name what differs and quote no file, so they are fit for any report."""

    summary: str
    apply: Callable[[], object] = field(default=nothing, compare=False, repr=False)
    # What `verify` lists in place of the summary.
    details: tuple[str, ...] = ()
    # For --diff, with no secret in it.
    diff: str = ""
    paths: tuple[str, ...] = ()
    # The services for which `apply` leaves a reload or restart pending.
    notify: tuple[str, ...] = ()
    # The units that `apply` restarts and reloads.
    restarts: tuple[str, ...] = ()
    reloads: tuple[str, ...] = ()
    # The kind of finding that `verify` makes of it, if any.
    finding: Literal["drift", "owed", "daemon"] | None = "drift"
    # The host works without it, so its finding stops no reboot.
    tolerated: bool = False
    # False where only our own records change, which Ansible does not count.
    changed: bool = True

    def replace(self, **fields: object) -> Change:
        return dataclasses.replace(self, **fields)  # type: ignore[arg-type]


def bookkeeping(summary: str, apply: Callable[[], object]) -> Change:
    return Change(summary, apply, finding=None, changed=False)


def carry_out(host: Host, plan: Iterable[Change]) -> list[Change]:
    """Each change is applied before the next is planned, so a plan sees what its earlier steps have done."""
    done: list[Change] = []
    with following(lambda: any(change.changed for change in done)):
        for change in plan:
            if host.check_mode:
                host.records.mark_pending(*change.notify)
            else:
                change.apply()
            done.append(change)
    return done


def diff_of(changes: Iterable[Change]) -> str:
    return "".join(change.diff or f"{change.summary}\n" for change in changes if change.changed)


def result_of(changes: Iterable[Change]) -> dict[str, object]:
    """As a task's result."""
    shown = [change for change in changes if change.changed]
    return {
        "changed": bool(shown),
        "changes": [line for change in shown for line in change.details or [change.summary]],
        "restarts": [unit for change in shown for unit in change.restarts],
        "reloads": [unit for change in shown for unit in change.reloads],
        "diff": {"prepared": diff_of(shown)},
    }
