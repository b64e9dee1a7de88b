"""A row of the bench's table."""

import dataclasses
from dataclasses import dataclass, field

from .hosts import PINGS


@dataclass(frozen=True)
class Row:
    case: str
    unit: str
    # None for a figure that has no target.
    limit: float | None
    measured: float
    # What the figure was made from: timings by name, and for a count the names of what was counted.
    timings: dict = field(default_factory=dict)
    counted: list = field(default_factory=list)
    cpu_ratio: float | None = None

    @property
    def holds(self):
        return self.limit is None or self.measured <= self.limit

    def figures(self):
        timings = {name: timing.figures() for name, timing in self.timings.items()}
        return {**dataclasses.asdict(self), "timings": timings, "holds": self.holds}


def count(case, limit, names, unit="modules"):
    return Row(case, unit, limit, len(names), counted=names)


def ratio(case, limit, timings):
    ours, base = timings.values()
    return Row(
        case, "times", limit, ours.wall / base.wall, timings, cpu_ratio=ours.cpu / base.cpu if base.cpu else None
    )


def for_each_further_host(case, limit, hosts, playbook):
    """The controller's CPU time, in pings with sudo."""
    size = len(hosts.hosts)
    one, many = hosts.cpu(playbook, 1, size)
    one_pinged, many_pinged = hosts.pinged
    timings = {"1": one, str(size): many, f"1, {PINGS} pings": one_pinged, f"{size}, {PINGS} pings": many_pinged}
    return Row(case, "pings", limit, PINGS * (many.cpu - one.cpu) / (many_pinged.cpu - one_pinged.cpu), timings)
