"""Opens libvirt's ports in firewalld, with no reload, which would drop the rules that others gave at run time."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from .._core import Change, Host
from .._system import routes
from .._system.systemd import Unit

UNIT = "firewalld.service"
# Each zone with the ports that we opened there. Those that were open already are the operator's.
_RECORD = "libvirt/firewalld"
_CONFIGURATIONS = ((), ("--permanent",))


def plan(host: Host, unit: Unit, ports: Sequence[str], address: str | None) -> Iterator[Change]:
    """They are opened in the zone of the address alone, since a console has no password."""
    ours = host.records.read(_RECORD)
    if not (unit.running and (ports or ours)):
        return
    zone, wanted = _zone(host, address or routes.default_address(host)), [f"{port}/tcp" for port in ports]
    for old_zone, opened in ours.items():
        if stale := [port for port in opened if old_zone != zone or port not in wanted]:

            def close(old_zone: str = old_zone, stale: Sequence[str] = stale) -> None:
                _edit(host, old_zone, "remove", stale)
                _note(host, old_zone, {*host.records.read(_RECORD)[old_zone]} - {*stale})

            yield Change(f"close {', '.join(stale)} in firewalld's zone {old_zone}", close)
    now, lasting = (_ask(host, *each, f"--zone={zone}", "--list-ports").split() for each in _CONFIGURATIONS)
    if missing := [port for port in wanted if not (_covers(now, port) and _covers(lasting, port))]:

        def open_them() -> None:
            new = (port for port in missing if not _covers(lasting, port))
            _note(host, zone, {*host.records.read(_RECORD).get(zone, ()), *new})
            _edit(host, zone, "add", missing)

        yield Change(f"open {', '.join(missing)} in firewalld's zone {zone}", open_them)


def _zone(host: Host, address: str | None) -> str:
    links = json.loads(host.output("ip", "-json", "address"))
    for link in (link for link in links if any(each.get("local") == address for each in link["addr_info"])):
        if not (done := host.run("firewall-cmd", f"--get-zone-of-interface={link['ifname']}")).returncode:
            return done.stdout.strip()
    return _ask(host, "--get-default-zone")


def _covers(open_ports: Sequence[str], port: str) -> bool:
    """firewalld joins ranges that touch."""

    def numbers(text: str) -> list[int]:
        return list(map(int, text.removesuffix("/tcp").split("-")))

    ranges = (numbers(each) for each in open_ports if each.endswith("/tcp"))
    return any(each[0] <= numbers(port)[0] and numbers(port)[-1] <= each[-1] for each in ranges)


def _edit(host: Host, zone: str, verb: str, ports: Sequence[str]) -> None:
    for configuration in _CONFIGURATIONS:
        _ask(host, *configuration, f"--zone={zone}", *(f"--{verb}-port={port}" for port in ports))


def _note(host: Host, zone: str, ports: set[str]) -> None:
    record = {**host.records.read(_RECORD), zone: sorted(ports)}
    host.records.write(_RECORD, {name: each for name, each in record.items() if each})


def _ask(host: Host, *arguments: str) -> str:
    return host.output("firewall-cmd", *arguments).strip()
