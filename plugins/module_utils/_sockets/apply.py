"""Brings socket units to their requested state, and back to the old one if a new address cannot be bound."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from .._core import Change, Host, OperatorError, atomic
from .._system.files import make_parents
from .._system.service import Service, refresh
from .._system.systemd import UNIT_DIR, Systemd, Unit, links_to
from .._virt import guests
from .plan import Socket, Switch, neighbours, plan, switch
from .request import Request

# Drop-ins apply in order of name, and this one must win over override.conf.
_DROP_IN = UNIT_DIR + "/{}.d/zz-edpm-compute.conf"


class Sockets:
    """While a socket moves, its pending record has its old drop-in and the units that were stopped for it."""

    def __init__(self, host: Host, requests: Sequence[Request], job_timeout: int) -> None:
        self._host, self._systemd, self._job_timeout = host, Systemd(host), job_timeout
        units = self._systemd.show(request.name for request in requests)
        self._pending = {name: host.records.read(f"owed/{name}") for name in units}
        self.steps = plan({name: self._observe(unit) for name, unit in units.items()}, requests)
        self._unmasked = [step.name for step in self.steps if step.before.masked and not step.after.masked]

    def plan(self) -> Iterator[Change]:
        for step in self.steps:
            if not step.before.exists and (step.after.active or step.after.enabled or step.after.drop_in):
                message = f"This host has no unit {step.name}. Check the name, and install the package that brings it."
                if not self._host.check_mode:
                    raise OperatorError(f"{message} Nothing was changed.")
                self._host.warn(message)
        if self.steps:
            self._find_switch()
            self._systemd.refuse_harm(self._switch.stop)
            yield Change(
                "change the sockets",
                self._apply,
                details=tuple(step.summary() for step in self.steps),
                diff="".join(step.diff() for step in self.steps),
                restarts=tuple(sorted(self._switch.resume)),
            )

    def _observe(self, unit: Unit) -> Socket:
        return Socket(
            name=unit.name,
            exists=unit.exists,
            active=unit.active or unit.name in self._pending[unit.name].get("active", ()),
            enabled=bool(links_to(self._host, unit.name)) if unit.masked else unit.enabled,
            masked=unit.masked,
            drop_in=self._host.read(_DROP_IN.format(unit.name)),
            unfinished=bool(self._pending[unit.name]),
        )

    def _find_switch(self) -> None:
        def add(names: Iterable[str]) -> None:
            units.update(
                self._systemd.show({name for name in names if name.endswith((".socket", ".service"))} - {*units})
            )

        units = self._systemd.show(step.name for step in self.steps if step.moves)
        services = {name for unit in units.values() for name in unit.triggers}
        add(neighbours(units.values()))
        add(neighbours(units[name] for name in services))
        # What a killed run stopped counts as running, so that it comes back.
        for name in {name for record in self._pending.values() for name in record.get("active", ())} & set(units):
            units[name] = replace(units[name], active=not units[name].masked)
        self._switch: Switch = switch(self.steps, units)

    def _apply(self) -> None:
        if guests.await_jobs(self._host, self._switch.stop, self._job_timeout):
            self._find_switch()
        touched = [step for step in self.steps if step.moves or step.rewrites]
        previous = {step.name: self._pending[step.name].get("drop_in", step.before.drop_in) for step in touched}
        services = [
            Service(
                step.name,
                act=functools.partial(self._write, step.name, step.after.drop_in),
                details={"drop_in": previous[step.name], "active": sorted(self._switch.stop)},
            )
            for step in touched
        ]
        try:
            refresh(self._host, services, wait_until_ready=self._bind).apply()
        except (OperatorError, OSError) as error:
            raise OperatorError(f"{error} {self._roll_back(previous)}", changed=True) from None
        self._persist()

    def _bind(self) -> None:
        systemd = self._systemd
        systemd.edit("unmask", self._unmasked)
        if self._unmasked or any(step.rewrites for step in self.steps):
            systemd.reload_units()
        if self._unmasked:  # Only now does systemd tell their services.
            self._find_switch()
        systemd.do("stop", self._switch.stop)
        systemd.forget_failures(self._switch.start | self._switch.resume)
        try:
            systemd.do("start", self._switch.start)
        except OperatorError:
            # A client may have woken an idle service since we looked, and systemd then refuses its sockets.
            closed = [unit for unit in systemd.show(self._switch.start).values() if not unit.active]
            services = systemd.show(name for unit in closed for name in unit.triggers)
            if not (woken := [name for name, unit in services.items() if unit.active]):
                raise
            systemd.do("stop", woken)
            systemd.do("start", self._switch.start)
        systemd.do("start", self._switch.resume)

    def _roll_back(self, previous: Mapping[str, str]) -> str:
        systemd, change = self._systemd, self._switch
        try:
            systemd.do("stop", change.start | change.resume)
            for name, text in previous.items():
                self._write(name, text)
            systemd.edit("mask", self._unmasked)
            systemd.reload_units()
            systemd.forget_failures(change.start | change.stop)
            for kind in (".socket", ".service"):
                systemd.do("start", (name for name in change.stop if name.endswith(kind)))
        except (OperatorError, OSError) as error:
            return f"The old sockets could not be brought back either: {error}"
        self._host.records.clear_pending(*previous)
        return "The sockets are back as they were."

    def _persist(self) -> None:
        """Decide what happens at boot only once the sockets are known to work."""
        enable = {step.name for step in self.steps if step.after.enabled and not step.before.enabled}
        mask = {step.name for step in self.steps if step.after.masked and not step.before.masked}
        disable = {step.name for step in self.steps if step.before.enabled and not step.after.enabled}
        if not enable | mask | disable:
            return
        # `enable` takes the units in Also= along. Those that were not asked for lose their new links again.
        known = self._host.glob(links := f"{UNIT_DIR}/sockets.target.wants/*.socket")
        self._systemd.edit("enable", enable)
        extra = [link for link in self._host.glob(links) if link not in known and link.name not in enable]
        for link in {*extra, *(link for name in disable for link in links_to(self._host, name))}:
            link.unlink()
        self._systemd.edit("mask", mask)
        self._systemd.reload_units()

    def _write(self, name: str, text: str) -> None:
        path = self._host.path(_DROP_IN.format(name))
        if text:
            make_parents(path)
            atomic.write(path, text.encode(), 0o644)
        elif path.exists():
            path.unlink()
            with contextlib.suppress(OSError):  # Others may keep drop-ins there too.
                path.parent.rmdir()
