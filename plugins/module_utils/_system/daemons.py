"""Keeps a package's daemon running, on the files and the version that the host has."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator

from .._core import Change, Host, bookkeeping
from .._core.change import nothing
from .service import Service, refresh
from .systemd import Systemd, Unit

_PAUSE = 4


def at_boot(host: Host, units: Iterable[Unit], *, wanted: bool = True) -> Iterator[Change]:
    def apply() -> None:
        Systemd(host).edit("enable" if wanted else "disable", names)
        Systemd(host).reload_units()

    if names := [unit.name for unit in units if unit.enabled != wanted]:
        yield Change(f"{'enable' if wanted else 'disable'} {', '.join(names)}", apply)


def start(host: Host, name: str, unit: Unit, wait_until_ready: Callable[[], object] = nothing) -> Iterator[Change]:
    """name is the one that its files notify."""
    if not unit.running:
        change = refresh(host, [Service(name, unit.name, "start")], wait_until_ready=wait_until_ready)
        yield change.replace(details=(f"{unit.name} is not running",), finding="daemon")


def keep_current(
    host: Host, name: str, unit: Unit, version: str, wait_until_ready: Callable[[], object]
) -> Iterator[Change]:
    """Start it, or restart it if its files or its package's version changed."""
    # It counts as a restart also if the package's own script has ended the old process, as Debian's ovn-host does.
    if _is_upgraded(host, name, version) or (unit.running and name in host.records.pending()):
        yield refresh(host, [Service(name, unit.name, "restart")], wait_until_ready=wait_until_ready)
    else:
        yield from start(host, name, unit, wait_until_ready)
    if host.records.read(f"versions/{name}") != (record := {"version": version}):
        yield bookkeeping(f"note the version of {name}", lambda: host.records.write(f"versions/{name}", record))


def before_upgrade(host: Host, name: str, unit: str, version: str) -> Iterator[Change]:
    """For a dry run, the restart that keep_current() will make."""
    if host.check_mode and _is_upgraded(host, name, version):
        yield refresh(host, [Service(name, unit)])


def retire(host: Host, unit: str, enabled_as: str) -> Iterator[Change]:
    units = Systemd(host).show([unit, enabled_as])
    yield from at_boot(host, [units[enabled_as]], wanted=False)
    if units[unit].active:
        yield Change(f"stop {unit}", lambda: Systemd(host).do("stop", [unit]))


def await_answer(host: Host, unit: str, fault: Callable[[], str], seconds: int) -> str:
    """Ask until there is no fault, the time is up, or the unit has ended. Returns the last fault, with the journal."""
    began, deadline, first = time.time(), time.monotonic() + seconds, None
    while found := fault():
        now = Systemd(host).show([unit])[unit]
        first = first or now
        ended = not now.running or now.invocation != first.invocation
        if ended or time.monotonic() > deadline:
            journal = Systemd(host).journal([unit], began - 60)[-1500:]
            return (f"{unit} has ended" if ended else found) + (f". The journal says: {journal}" if journal else "")
        time.sleep(_PAUSE)
    return ""


def _is_upgraded(host: Host, name: str, version: str) -> bool:
    return bool(host.records.read(f"versions/{name}").get("version", version) != version)
