"""Maps compute hosts to their cells, and waits for those that are expected."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._core import OperatorError
from .manage import NovaManage
from .plan import CELL0, Cell

_PAUSE_SECONDS = 5
_RACE_LOST = 2
_RACE_ATTEMPTS = 10


@dataclass(frozen=True)
class Mapped:
    new: list[str]
    missing: list[str]
    problems: list[str]


def map_hosts(nova: NovaManage, expected: Sequence[str], *, always: bool, timeout: int, check_mode: bool) -> Mapped:
    """Discover until all the expected hosts are mapped. Unless `always`, not at all if they already are."""
    deadline = time.monotonic() + timeout
    before = nova.hosts()
    missing = _missing(expected, before)
    if check_mode or not (missing or always):
        return Mapped(missing, [], [])
    while True:
        problems = _discover(nova)
        now = nova.hosts()
        missing = _missing(expected, now)
        if not missing or time.monotonic() >= deadline:
            return Mapped(sorted(now.keys() - before.keys()), missing, problems)
        time.sleep(_PAUSE_SECONDS)


def unmap_hosts(nova: NovaManage, unwanted: Sequence[str], *, check_mode: bool) -> list[str]:
    """Returns the hosts that were mapped. Nova refuses one that has instances."""
    names = {host.strip().lower() for host in unwanted}
    mapped = {host: cell for host, cell in nova.hosts().items() if host.lower() in names}
    for done, (host, cell) in enumerate(() if check_mode else mapped.items()):
        try:
            nova.unmap(host, cell)
        except OperatorError as error:
            raise OperatorError(str(error), changed=bool(done)) from None
    return sorted(mapped)


def _missing(expected: Iterable[str], mapped: Iterable[str]) -> list[str]:
    known = {host.lower() for host in mapped}  # Nova's database ignores case, and keeps the first spelling.
    return sorted({host for host in expected if host.lower() not in known})


def _discover(nova: NovaManage) -> list[str]:
    """Nova stops at the first cell whose database is down, so after a failure each cell gets a turn of its own."""
    if not _attempt(nova, None):
        return []
    causes = {cell: _attempt(nova, cell) for cell in nova.cells() if cell.uuid != CELL0}
    return [f"Discovery failed in the cell {cell.label}: {cause}." for cell, cause in causes.items() if cause]


def _attempt(nova: NovaManage, cell: Cell | None) -> str:
    """Return why discovery failed, or nothing. A race lost to another discovery only calls for another try."""
    try:
        for _round in range(_RACE_ATTEMPTS):
            outcome = nova.discover(cell)
            if outcome.status != _RACE_LOST:
                break
    except OperatorError as error:
        return str(error).rstrip(".")
    return nova.cause(outcome) if outcome.status else ""
