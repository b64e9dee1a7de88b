"""What differs between a host's socket units and the requests, and what must stop for it. Does no I/O."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .._core import OperatorError
from .._system.systemd import Unit
from .request import Request


@dataclass(frozen=True)
class Socket:
    name: str
    exists: bool = True
    active: bool = False
    enabled: bool = False
    masked: bool = False
    drop_in: str = ""
    unfinished: bool = False  # A killed run left its change half made.

    def __str__(self) -> str:
        state = f"state: {'started' if self.active else 'stopped'}\nenabled: {self.enabled}\nmasked: {self.masked}\n"
        return state.lower() + "pending: a restart\n" * self.unfinished + self.drop_in


@dataclass(frozen=True)
class Step:
    before: Socket
    after: Socket

    @property
    def name(self) -> str:
        return self.after.name

    @property
    def rewrites(self) -> bool:
        return self.before.drop_in != self.after.drop_in or self.before.unfinished

    @property
    def moves(self) -> bool:
        """Whether the socket starts, stops, or is bound anew."""
        return self.before.active != self.after.active or (self.rewrites and self.after.active)

    def summary(self) -> str:
        verbs = {"masked": ("unmask", "mask"), "enabled": ("disable", "enable"), "active": ("stop", "start")}
        before, after = vars(self.before), vars(self.after)
        steps = [pair[bool(after[facet])] for facet, pair in verbs.items() if before[facet] != after[facet]]
        return f"{' and '.join(steps + ['configure'] * self.rewrites)} {self.name}"

    def diff(self) -> str:
        before, after = (str(socket).splitlines(keepends=True) for socket in (self.before, self.after))
        return "".join(difflib.unified_diff(before, after, self.name, self.name))


@dataclass(frozen=True)
class Switch:
    stop: frozenset[str]
    start: frozenset[str]
    resume: frozenset[str]  # Services that ran, and that still have a socket.


def plan(found: Mapping[str, Socket], requests: Sequence[Request]) -> list[Step]:
    steps = []
    for request in requests:
        before = found[request.name]
        facets = ("active", "enabled", "masked", "drop_in")
        asked = {facet: value for facet in facets if (value := getattr(request, facet)) is not None}
        if not (before.exists or any(asked.values())):
            asked = {"drop_in": ""} if "drop_in" in asked else {}
        after = replace(before, **asked, unfinished=False)
        if after.masked and (request.active or request.enabled):
            raise OperatorError(f"{request.name} is masked. Add masked: false to use it. Nothing was changed.")
        if after != before:
            steps.append(Step(before, after))
    return steps


def neighbours(units: Iterable[Unit]) -> set[str]:
    return {name for unit in units for name in unit.triggers | unit.triggered_by | unit.dependents | unit.rivals}


def switch(steps: Sequence[Step], units: Mapping[str, Unit]) -> Switch:
    """units holds the steps' sockets, their neighbours, and the neighbours of their services.

    systemd starts no socket while its service runs, and a service keeps a stopped socket's address. So a running
    service stops, and with it its other sockets, through which a client would otherwise start it again too early.
    """

    def active(names: Iterable[str]) -> set[str]:
        return {name for name in names if name in units and units[name].active}

    def related(names: Iterable[str], relation: str) -> set[str]:
        return {other for name in names if name in units for other in getattr(units[name], relation)}

    def sockets(names: Iterable[str]) -> set[str]:
        return {name for name in names if name.endswith(".socket")}

    opening = {step.name for step in steps if step.moves and step.after.active}
    closing = {step.name for step in steps if step.moves and not step.after.active}
    running = active(related(opening | closing, "triggers"))
    rivals = active(related(opening | related(opening, "triggers"), "rivals"))
    paused = active(opening | related(running, "triggered_by") | sockets(related(opening | closing, "dependents")))
    gone = closing | rivals
    start = opening | (paused - gone - related(gone, "dependents"))
    return Switch(
        stop=frozenset(running | paused | active(gone)),
        start=frozenset(start),
        resume=frozenset(running & related(start, "triggers")),
    )
