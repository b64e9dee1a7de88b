"""The one way in which a running service takes up a change."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from .._core import Change, Host
from .._core.change import nothing
from .systemd import NEVER_STOPPED, Systemd, Verb


@dataclass(frozen=True)
class Service:
    """name is the one that files notify, and that the host's record of a pending restart has.

    It is refreshed by giving systemd the verb for its unit, or else by `act`. With neither, it needs nothing, as a
    daemon that is idle.
    """

    name: str
    unit: str = ""
    verb: Verb = "try-restart"
    act: Callable[[], object] | None = None
    # Says what `act` does.
    summary: str = ""
    # Kept in the record, for a run that finds this one killed.
    details: Mapping[str, object] = field(default_factory=dict)

    @property
    def safe_verb(self) -> Verb:
        return "reload" if self.unit in NEVER_STOPPED and "restart" in self.verb else self.verb

    def __str__(self) -> str:
        verb = self.safe_verb.removeprefix("try-")
        return self.summary or (f"{verb} {self.unit}" if self.unit else f"refresh {self.name}")


def refresh(
    host: Host,
    services: Sequence[Service],
    *,
    wait_until_safe: Callable[[], object] = nothing,
    wait_until_ready: Callable[[], object] = nothing,
) -> Change:
    """The services stay pending from before the first is touched until all answer, so any run can be killed."""
    active = [service for service in services if service.unit or service.act]

    def units(*verbs: str) -> tuple[str, ...]:
        return tuple(service.unit for service in active if service.unit and service.safe_verb in verbs)

    def apply() -> None:
        wait_until_safe()
        for service in services:
            if service.details or service.name not in host.records.pending():
                host.records.mark_pending(service.name, **service.details)
        if direct := [service for service in active if not service.act]:
            systemd = Systemd(host)
            systemd.forget_failures(service.unit for service in direct)
            for verb in get_args(Verb):
                systemd.do(verb, (service.unit for service in direct if service.safe_verb == verb))
        for service in active:
            (service.act or nothing)()
        wait_until_ready()
        host.records.clear_pending(*(service.name for service in services))

    steps = tuple(map(str, active or services))
    return Change(
        "; ".join(steps),
        apply,
        details=steps,
        restarts=units("try-restart", "restart"),
        reloads=units("reload"),
        finding="owed",
        changed=bool(active),
    )


def reload_units(host: Host, name: str) -> Iterator[Change]:
    """Have systemd read the unit files that notify this name, if one has changed."""
    if name in host.records.pending():
        yield refresh(host, [Service(name, act=Systemd(host).reload_units, summary="reload systemd's units")])
