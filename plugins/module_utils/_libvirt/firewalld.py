"""Opens libvirt's ports in firewalld, with no reload, which would drop the rules that others gave at run time."""

from __future__ import annotations

import contextlib
import ipaddress
import json
from collections.abc import Iterator, Sequence

from .._core import Change, Host, OperatorError
from .._system import routes
from .._system.systemd import Unit

UNIT = "firewalld.service"
# Each zone with the ports that we opened there. A range of which any part was open already stays the operator's.
_RECORD = "libvirt/firewalld"
_CONFIGURATIONS = ((), ("--permanent",))


def plan(host: Host, unit: Unit, ports: Sequence[str], address: str | None) -> Iterator[Change]:
    """They are opened in the zone of the address alone, since a console has no password."""
    ours = host.records.read(_RECORD)
    if not (unit.running and (ports or ours)):
        return
    zone = _zone(host, address or routes.default_address(host)) if ports else None
    wanted = [f"{port}/tcp" for port in ports]
    for old_zone, opened in ours.items():
        if stale := [port for port in opened if old_zone != zone or port not in wanted]:

            def close(old_zone: str = old_zone, stale: Sequence[str] = stale) -> None:
                _edit(host, old_zone, "remove", stale)
                _note(host, old_zone, {*host.records.read(_RECORD)[old_zone]} - {*stale})

            yield Change(f"close {', '.join(stale)} in firewalld's zone {old_zone}", close)
    if zone:
        yield from _open(host, zone, wanted)


def _open(host: Host, zone: str, wanted: Sequence[str]) -> Iterator[Change]:
    now, lasting = (_ask(host, *each, f"--zone={zone}", "--list-ports").split() for each in _CONFIGURATIONS)
    if missing := [port for port in wanted if not _numbers([port]) <= _numbers(now) & _numbers(lasting)]:

        def open_them() -> None:
            new = (port for port in missing if not _numbers([port]) & _numbers(lasting))
            _note(host, zone, {*host.records.read(_RECORD).get(zone, ()), *new})
            _edit(host, zone, "add", missing)

        yield Change(f"open {', '.join(missing)} in firewalld's zone {zone}", open_them)


def _zone(host: Host, address: str | None) -> str:
    def is_it(local: str) -> bool:
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(local) == ipaddress.ip_address(address or "")
        return False

    links = json.loads(host.output("ip", "-json", "address"))
    names = (link["ifname"] for link in links if any(is_it(each.get("local", "")) for each in link["addr_info"]))
    if not (name := next(names, None)):
        raise OperatorError(
            "No interface has ctlplane_ip, so firewalld's zone for libvirt's ports is not known. "
            "Set it to an address of this host, or set edpm_libvirt_firewall: false."
        )
    done = host.run("firewall-cmd", f"--get-zone-of-interface={name}")
    return _ask(host, "--get-default-zone") if done.returncode else done.stdout.strip()


def _numbers(ports: Sequence[str]) -> set[int]:
    """firewalld joins ranges that touch, so their texts cannot be compared."""
    ranges = (each.removesuffix("/tcp").split("-") for each in ports if each.endswith("/tcp"))
    return {number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)}


def _edit(host: Host, zone: str, verb: str, ports: Sequence[str]) -> None:
    for configuration in _CONFIGURATIONS:
        _ask(host, *configuration, f"--zone={zone}", *(f"--{verb}-port={port}" for port in ports))


def _note(host: Host, zone: str, ports: set[str]) -> None:
    record = {**host.records.read(_RECORD), zone: sorted(ports)}
    host.records.write(_RECORD, {name: each for name, each in record.items() if each})


def _ask(host: Host, *arguments: str) -> str:
    return host.output("firewall-cmd", *arguments).strip()
