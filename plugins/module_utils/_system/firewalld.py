"""Opens ports in firewalld, with no reload, which would drop the rules that others gave at run time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core import Change, Host, OperatorError
from . import routes
from .systemd import Unit

UNIT = "firewalld.service"
_CONFIGURATIONS = ((), ("--permanent",))


@dataclass(frozen=True)
class Opening:
    """The ports of the role edpm_<name>. They are opened in the zone of the address alone, which a variable gave."""

    name: str
    ports: Sequence[str]
    address: str | None
    variable: str

    @property
    def record(self) -> str:
        """Each zone with the ports that we opened there. A range of which any part was open stays the operator's."""
        return f"{self.name}/firewalld"


def plan(host: Host, unit: Unit, opening: Opening) -> Iterator[Change]:
    ours = host.records.read(opening.record)
    if not (unit.running and (opening.ports or ours)):
        return
    zone = _zone(host, opening) if opening.ports else None
    for old_zone, opened in ours.items():
        if stale := [port for port in opened if old_zone != zone or port not in opening.ports]:

            def close(old_zone: str = old_zone, stale: Sequence[str] = stale) -> None:
                _edit(host, old_zone, "remove", stale)
                _note(host, opening.record, old_zone, {*host.records.read(opening.record)[old_zone]} - {*stale})

            yield Change(f"close {', '.join(stale)} in firewalld's zone {old_zone}", close)
    if zone:
        yield from _open(host, zone, opening)


def _open(host: Host, zone: str, opening: Opening) -> Iterator[Change]:
    now, lasting = (_numbers(_ask(host, *each, f"--zone={zone}", "--list-ports").split()) for each in _CONFIGURATIONS)
    if missing := [port for port in opening.ports if not _numbers([port]) <= now & lasting]:

        def open_them() -> None:
            new = (port for port in missing if not _numbers([port]) & lasting)
            _note(host, opening.record, zone, {*host.records.read(opening.record).get(zone, ()), *new})
            _edit(host, zone, "add", missing)

        yield Change(f"open {', '.join(missing)} in firewalld's zone {zone}", open_them)


def _zone(host: Host, opening: Opening) -> str:
    if not (name := routes.interface_with(host, opening.address or routes.default_address(host))):
        raise OperatorError(
            f"No interface has {opening.variable}, so firewalld's zone for {opening.name}'s ports is not known. "
            f"Set it to an address of this host, or set edpm_{opening.name}_firewall: false."
        )
    done = host.run("firewall-cmd", f"--get-zone-of-interface={name}")
    return _ask(host, "--get-default-zone") if done.returncode else done.stdout.strip()


def _numbers(ports: Sequence[str]) -> set[tuple[int, str]]:
    """firewalld joins ranges that touch, so their texts cannot be compared."""
    ranges = ((numbers.split("-"), protocol) for numbers, protocol in (each.split("/") for each in ports))
    return {(number, protocol) for ends, protocol in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)}


def _edit(host: Host, zone: str, verb: str, ports: Sequence[str]) -> None:
    for configuration in _CONFIGURATIONS:
        _ask(host, *configuration, f"--zone={zone}", *(f"--{verb}-port={port}" for port in ports))


def _note(host: Host, record: str, zone: str, ports: set[str]) -> None:
    zones = {**host.records.read(record), zone: sorted(ports)}
    host.records.write(record, {name: each for name, each in zones.items() if each})


def _ask(host: Host, *arguments: str) -> str:
    return host.output("firewall-cmd", *arguments).strip()
