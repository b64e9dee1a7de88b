"""Which pools of huge pages to resize now, and which must wait for a boot. Does no I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# What stays available to the host and its guests after a pool grew.
HEADROOM_KIB = 512 << 10


@dataclass(frozen=True)
class Pool:
    """The huge pages of one size, on one NUMA node or, if node is None, on the whole host."""

    size_kib: int
    node: int | None

    def __str__(self) -> str:
        return f"{size_name(self.size_kib)} huge pages" + ("" if self.node is None else f" on node {self.node}")


@dataclass(frozen=True)
class Resize:
    pool: Pool
    before: int
    after: int

    @property
    def growth_kib(self) -> int:
        return (self.after - self.before) * self.pool.size_kib


def size_name(kib: int) -> str:
    return f"{kib >> 20}G" if kib % (1 << 20) == 0 else f"{kib >> 10}M" if kib % 1024 == 0 else f"{kib}K"


def plan(found: Mapping[Pool, int], wanted: Mapping[Pool, int]) -> list[Resize]:
    """Pools shrink first, which frees memory. Then large pages come before small ones, which would fragment it."""
    steps = [Resize(pool, found[pool], count) for pool, count in wanted.items() if found[pool] != count]
    return sorted(steps, key=lambda step: (step.growth_kib > 0, -step.pool.size_kib, step.pool.node or 0))


def affordable(steps: Sequence[Resize], available_kib: int) -> list[Resize]:
    """The kernel would swap running guests out to grow a pool, so one that does not fit is left for the next boot."""
    kept = []
    for step in steps:
        if step.growth_kib < 0 or step.growth_kib <= available_kib - HEADROOM_KIB:
            kept.append(step)
            available_kib -= max(step.growth_kib, 0)
    return kept
