"""edpm_ovn on a host. ovs-vswitchd is started, and never restarted."""

from __future__ import annotations

import functools
import hashlib
import socket
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._core import (
    UNCHANGED,
    Certificate,
    Change,
    Component,
    Host,
    Identifier,
    OperatorError,
    UnhealthyError,
    bookkeeping,
)
from .._system import daemons, files
from .._system.files import File
from .._system.service import reload_units
from .._system.systemd import Systemd
from . import checks, southbound, switch
from .switch import Switch
from .wanted import CONTROLLER, FIREWALL, TLS_FILES, UNIT, UNITS_REFRESH, OvnWanted, pairs

# The chassis's name, the keys that the role has set, and the unit that starts ovn-controller at boot.
_RECORD = "ovn/chassis"
# Open vSwitch takes the name from here whenever it starts.
_NAME_FILE = "/etc/openvswitch/system-id.conf"
_MACS = "ovn-chassis-mac-mappings"


class Chassis(Component[OvnWanted]):
    def __init__(self, host: Host, wanted: OvnWanted) -> None:
        super().__init__(host, wanted)
        self.extra_seconds = wanted.timeout

    def obstacles(self) -> Iterable[str]:
        found = switch.read(self.host)
        if obstacles := self._obstacles(found or Switch()):
            return obstacles
        self._check(found)
        return ()

    def plan(self) -> Iterator[Change]:
        host, wanted = self.host, self.wanted
        units = Systemd(host).show([wanted.switch_unit, wanted.boot_unit, UNIT, *FIREWALL.units])
        yield from daemons.start(host, "openvswitch", units[wanted.switch_unit])
        running = switch.read(host)
        found = running or Switch()
        if not units[wanted.switch_unit].running and (obstacles := self._obstacles(found)):
            raise OperatorError(obstacles[0])
        self._check(running)
        name = self._name(found)
        external_ids = {"system-id": name, **self._macs(found, name), **wanted.external_ids}
        batch = [*wanted.files, *wanted.tls, File(_NAME_FILE, f"{name}\n")]
        in_files = [*files.plan(host, "ovn", batch)]
        moves = any(found.external_ids.get(key) != external_ids[key] for key in ("ovn-remote", "ovn-encap-ip"))
        if (moves or any({*TLS_FILES} & {*change.paths} for change in in_files)) and host.which("ovsdb-client"):
            southbound.check(host, wanted, name, found)
        keys = {"external_ids": [*external_ids], "other_config": [*wanted.other_config]}
        yield from self._remember(name, {column: [*self._record().get(column, ()), *keys[column]] for column in keys})
        yield from in_files
        yield from reload_units(host, UNITS_REFRESH)
        yield from FIREWALL.plan(host, units, wanted.firewall_ports, external_ids["ovn-encap-ip"])
        yield from switch.plan(host, found, wanted, external_ids, self._record())
        yield from self._remember(name, keys)
        at_boot = (wanted.switch_unit, wanted.boot_unit, *[FIREWALL.unit] * bool(wanted.firewall_ports))
        yield from daemons.at_boot(host, (units[name] for name in at_boot))
        yield from daemons.keep_current(host, CONTROLLER, units[UNIT], wanted.version, self.confirm)

    def confirm(self) -> None:
        if fault := daemons.await_answer(self.host, UNIT, self._fault, self.wanted.timeout):
            advice = "Read /var/log/ovn/ovn-controller.log on the host."
            raise UnhealthyError(f"The chassis does not work: {fault}.", "daemon", advice)

    def before_upgrade(self, versions: Mapping[str, str]) -> Iterator[Change]:
        return daemons.before_upgrade(self.host, CONTROLLER, UNIT, self.wanted.version)

    def certificates(self) -> Iterator[Certificate]:
        return Certificate.installed(self.host, *TLS_FILES[1:])

    def identifiers(self) -> Iterator[Identifier]:
        if name := self._record().get("name"):
            yield Identifier("chassis name", name, "edpm_ovn_chassis_name")

    @staticmethod
    def retire(host: Host) -> Iterator[Change]:
        """Open vSwitch stays, since the host's own address may be on one of its bridges."""

        def leave() -> None:
            # Unlike the unit's stop, this deletes the chassis.
            if host.run("ovn-appctl", "--timeout=60", "-t", CONTROLLER, "exit").returncode:
                host.warn(f"ovn-controller could not delete its chassis. Run `ovn-sbctl chassis-del {record['name']}`.")
            host.run("ovs-vsctl", "--timeout=60", "remove", "Open_vSwitch", ".", "external_ids", "ovn-remote")

        if record := host.records.read(_RECORD):
            yield Change("take the chassis out of OVN", leave)
            yield from daemons.retire(host, UNIT, record["boot_unit"])
            yield bookkeeping("forget the chassis", functools.partial(host.records.remove, _RECORD))

    def _record(self) -> dict[str, Any]:
        return self.host.records.read(_RECORD)

    def _obstacles(self, found: Switch) -> list[str]:
        return [*checks.obstacles(self.host, self.wanted, found, ours=bool(self._record()))]

    def _check(self, found: Switch | None) -> None:
        """The bridges of an Open vSwitch that is off show only once it runs. `ip` comes with the role's packages."""
        self._name(found or Switch())
        if (found or not self.host.path("/etc/openvswitch/conf.db").exists()) and self.host.which("ip"):
            checks.refuse_unsuited(self.host, self.wanted, found or Switch())

    def _name(self, found: Switch) -> str:
        """Open vSwitch makes one up when it first starts, so all the clones of an image may have the same."""
        given, own = self.wanted.chassis_name, self._record().get("name")
        own = own or (found.external_ids.get("system-id") if "ovn-remote" in found.external_ids else None)
        if given and own and given != own:
            raise OperatorError(
                f"edpm_ovn_chassis_name is {given}, but this host is the chassis {own}, to which its ports are bound. "
                f"Keep that name, or scale the host in and deploy it anew.{UNCHANGED}"
            )
        return own or given or str(uuid.uuid5(uuid.NAMESPACE_DNS, self.wanted.external_ids["hostname"]))

    def _macs(self, found: Switch, name: str) -> dict[str, str]:
        """The source address of routed packets on each provider network. One that the chassis has stays."""
        known = pairs(found.external_ids.get(_MACS, ""))
        new = {
            net: f"0e:{hashlib.sha256(f'{name} {net}'.encode()).digest()[:5].hex(':')}" for net in self.wanted.mappings
        }
        macs = {net: known.get(net, mac) for net, mac in new.items()}
        text = found.external_ids.get(_MACS, "") if macs == known else ",".join(map(":".join, macs.items()))
        return {_MACS: text} if text else {}

    def _remember(self, name: str, keys: Mapping[str, Iterable[str]]) -> Iterator[Change]:
        record = {
            "name": name,
            "boot_unit": self.wanted.boot_unit,
            **{column: sorted({*keys[column]}) for column in keys},
        }
        if record != self._record():
            yield bookkeeping("note the chassis", lambda: self.host.records.write(_RECORD, record))

    def _fault(self) -> str:
        try:
            socket.create_connection(switch.LISTENER, 30).close()
        except OSError as error:
            return "Nova cannot reach OVSDB at {}:{} ({})".format(*switch.LISTENER, error)
        if self.host.run("ovs-appctl", "--timeout=30", "-t", "ovs-vswitchd", "version").returncode:
            return "ovs-vswitchd does not answer"
        if self.host.run("ovn-appctl", "--timeout=30", "-t", CONTROLLER, "connection-status").stdout != "connected\n":
            return f"ovn-controller is not connected to {self.wanted.external_ids['ovn-remote']}"
        name = self._record().get("name", "")
        try:
            owners, _hostname = southbound.ask(self.host, self.wanted, name)
        except OperatorError as error:
            return str(error)
        return "" if name in owners else "the southbound database does not have it"
