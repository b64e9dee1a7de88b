"""Brings socket units to their requested state, and back to the old one if a new address cannot be bound."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from .._system.systemd import UNIT_DIR, Systemd, Unit, links_to
from .._virt import guests as _libvirt_guests
from .plan import Socket, Step, Switch, diff, neighbours, plan, switch
from .request import Request

DROP_IN = "zz-edpm-compute.conf"  # Drop-ins apply in order of name, and this one must win over override.conf.


def converge(module: Any, requests: Sequence[Request]) -> dict[str, Any]:
    systemd = Systemd(module)
    with _state.host_lock(needed=not module.check_mode):
        units = systemd.show(request.name for request in requests)
        notes = {name: _state.read_record(f"owed/{name}") for name in units}
        steps = plan({name: _observe(unit, notes[name]) for name, unit in units.items()}, requests)
        _check_units_exist(module, steps)
        if steps:
            first = _switch_for(systemd, steps, notes)
            systemd.refuse_harm(first.stop)
            if not module.check_mode:
                if _libvirt_guests.await_jobs(first.stop, module.params["job_timeout"]):
                    first = _switch_for(systemd, steps, notes)
                _apply(systemd, steps, notes, first)
    return {"changed": bool(steps), "changed_units": [step.name for step in steps], "diff": list(map(diff, steps))}


def _drop_in_path(name: str) -> Path:
    return UNIT_DIR / f"{name}.d" / DROP_IN


def _observe(unit: Unit, note: Mapping[str, Any]) -> Socket:
    path = _drop_in_path(unit.name)
    return Socket(
        name=unit.name,
        exists=unit.exists,
        active=unit.active or unit.name in note.get("active", ()),
        enabled=bool(links_to(unit.name)) if unit.masked else unit.enabled,
        masked=unit.masked,
        drop_in=path.read_text(encoding="utf-8", errors="replace") if path.exists() else "",
        unfinished=bool(note),
    )


def _check_units_exist(module: Any, steps: Sequence[Step]) -> None:
    for step in steps:
        if not step.before.exists and (step.after.active or step.after.enabled or step.after.drop_in):
            message = f"This host has no unit {step.name}. Check the name, and install the package that brings it."
            if not module.check_mode:
                raise OperatorError(f"{message} Nothing was changed.")
            module.warn(message)


def _switch_for(systemd: Systemd, steps: Sequence[Step], notes: Mapping[str, Mapping[str, Any]]) -> Switch:
    units = systemd.show(step.name for step in steps if step.moves)
    services = {name for unit in units.values() for name in unit.triggers}
    units.update(systemd.show(_sockets_and_services(neighbours(units.values())) - set(units)))
    units.update(systemd.show(_sockets_and_services(neighbours(units[name] for name in services)) - set(units)))
    # What a killed run stopped counts as running, so that it comes back.
    for name in {name for note in notes.values() for name in note.get("active", ())} & set(units):
        units[name] = replace(units[name], active=not units[name].masked)
    return switch(steps, units)


def _sockets_and_services(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.endswith((".socket", ".service"))}


def _apply(systemd: Systemd, steps: Sequence[Step], notes: Mapping[str, Mapping[str, Any]], change: Switch) -> None:
    touched = [step for step in steps if step.moves or step.rewrites]
    previous = {step.name: notes[step.name].get("drop_in", step.before.drop_in) for step in touched}
    unmasked = {step.name for step in steps if step.before.masked and not step.after.masked}
    try:
        for name, text in previous.items():
            _state.write_record(f"owed/{name}", {"service": name, "drop_in": text, "active": sorted(change.stop)})
        for step in touched:
            _write(step.name, step.after.drop_in)
        systemd.edit("unmask", unmasked)
        if unmasked or any(step.rewrites for step in steps):
            systemd.reload_units()
        if unmasked:  # Only now does systemd tell their services.
            change = _switch_for(systemd, steps, notes)
        _switch(systemd, change)
    except (OperatorError, OSError) as error:
        outcome = _roll_back(systemd, previous, unmasked, change)
        raise OperatorError(f"{error} {outcome}", changed=True) from None
    for name in previous:
        _state.settle(name)
    _persist(systemd, steps)


def _switch(systemd: Systemd, change: Switch) -> None:
    systemd.do("stop", change.stop)
    systemd.forget_failures(change.start | change.resume)
    try:
        systemd.do("start", change.start)
    except OperatorError:
        # A client may have woken an idle service since we looked, and systemd then refuses its sockets.
        services = {name for unit in systemd.show(change.start).values() if not unit.active for name in unit.triggers}
        if not (woken := {name for name, unit in systemd.show(services).items() if unit.active}):
            raise
        systemd.do("stop", woken)
        systemd.do("start", change.start)
    systemd.do("start", change.resume)


def _roll_back(systemd: Systemd, previous: Mapping[str, str], unmasked: set[str], change: Switch) -> str:
    try:
        systemd.do("stop", change.start | change.resume)
        for name, text in previous.items():
            _write(name, text)
        systemd.edit("mask", unmasked)
        systemd.reload_units()
        systemd.forget_failures(change.start | change.stop)
        systemd.do("start", (name for name in change.stop if name.endswith(".socket")))
        systemd.do("start", (name for name in change.stop if name.endswith(".service")))
    except (OperatorError, OSError) as error:
        return f"The old sockets could not be brought back either: {error}"
    for name in previous:
        _state.settle(name)
    return "The sockets are back as they were."


def _persist(systemd: Systemd, steps: Sequence[Step]) -> None:
    """Decide what happens at boot only once the sockets are known to work."""
    enable = {step.name for step in steps if step.after.enabled and not step.before.enabled}
    mask = {step.name for step in steps if step.after.masked and not step.before.masked}
    disable = {step.name for step in steps if step.before.enabled and not step.after.enabled}
    if not enable | mask | disable:
        return
    # `enable` takes the units in Also= along. Those that were not asked for lose their new links again.
    sockets = UNIT_DIR / "sockets.target.wants"
    known = set(sockets.glob("*.socket"))
    systemd.edit("enable", enable)
    extra = [link for link in set(sockets.glob("*.socket")) - known if link.name not in enable]
    for link in {*extra, *(link for name in disable for link in links_to(name))}:
        link.unlink()
    systemd.edit("mask", mask)
    systemd.reload_units()


def _write(name: str, text: str) -> None:
    path = _drop_in_path(name)
    if text:
        if not path.parent.exists():
            path.parent.mkdir()
            path.parent.chmod(0o755)
        _state.stage(path, text.encode(), 0o644).replace(path)
        _state.sync_folder(path.parent)
    elif path.exists():
        path.unlink()
        with contextlib.suppress(OSError):  # Others may keep drop-ins there too.
            path.parent.rmdir()
