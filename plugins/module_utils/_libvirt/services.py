"""Retires the daemons of the other mode, refreshes those in use, and sees that they answer."""

import contextlib
import functools
import re
import time
from collections.abc import Collection, Iterator, Sequence

from .._core import Change, Host, OperatorError, bookkeeping
from .._system.service import Service, refresh
from .._system.systemd import UNIT_DIR, Systemd, Unit, is_running, links_to
from .._virt import guests
from .._virt.connection import DEFAULT_URI, answer_of, connect
from .wanted import FIREWALL, HELPERS, LISTENERS, LOGIN_REFRESH, TLS_REFRESH, UNITS_REFRESH, VNC_REFRESH, Libvirt

_GUESTS = "libvirt-guests"
_TLS_NAMES = (TLS_REFRESH, VNC_REFRESH, LOGIN_REFRESH)
_REPLACED = re.compile(r"/usr/\S*(?:libvirt|sbin/virt)\S* \(deleted\)$", re.MULTILINE)
_PROVEN = "libvirt/proven"  # The record of the arrangement that last answered.


class Daemons:
    def __init__(self, host: Host, wanted: Libvirt) -> None:
        self._host, self._wanted, self._layout, self._systemd = host, wanted, wanted.layout, Systemd(host)
        self._refreshable = [name for name in wanted.layout.daemons if wanted.reloads_helpers or name not in HELPERS]

    def before_sockets(self) -> Iterator[Change]:
        """Moving a socket restarts its daemon. The pids that ran when the files changed then spare it a second one."""
        records = self._host.records
        readers = {**{daemon: daemon for daemon in self._layout.daemons}, TLS_REFRESH: self._layout.listener}
        if names := [name for name in records.pending() & set(readers) if "pid" not in records.pending_details(name)]:

            def note_pids() -> None:
                units = self._units()
                for name in names:
                    records.mark_pending(name, pid=units[readers[name]].pid)

            yield bookkeeping("note which daemons are outdated", note_pids)
        # systemd opens no socket for a masked service, and a change of mode finds its services masked.
        services = (f"{name}.service" for name in (*self._layout.daemons, _GUESTS))
        if masked := [name for name in services if str(self._host.path(f"{UNIT_DIR}/{name}").resolve()) == "/dev/null"]:

            def unmask() -> None:
                records.mark_pending(UNITS_REFRESH)
                self._systemd.edit("unmask", masked)

            yield Change(f"unmask {', '.join(masked)}", unmask, notify=(UNITS_REFRESH,))

    def plan(self) -> Iterator[Change]:
        units, ports = self._units(), [f"{port}/tcp" for port in self._wanted.firewall_ports]
        yield from FIREWALL.plan(self._host, units, ports, self._wanted.address)
        if running := [Service(name, units[name].name, "stop") for name in self._layout.retired if units[name].active]:
            yield refresh(self._host, running, wait_until_safe=lambda: self._await_jobs(running)).replace(
                finding="drift"
            )
        yield from self._states(units)
        if services := list(self._outdated(units)):
            yield refresh(
                self._host,
                services,
                wait_until_safe=lambda: self._await_jobs(services),
                wait_until_ready=lambda: self.confirm({service.name for service in services}),
            )
        # An idle daemon is woken only if this arrangement of daemons and listeners has never been seen to work.
        if self._host.records.read(_PROVEN) != {"arrangement": self._wanted.arrangement}:
            yield bookkeeping("see that libvirt answers", self._prove)

    def confirm(self, refreshed: Collection[str] = ()) -> None:
        """Asks the daemons that run. Only what has been refreshed needs the TLS socket tried."""
        units, listener = self._units(), self._layout.listener
        tls = any(name in refreshed for name in _TLS_NAMES) or (listener in refreshed and units[listener].active)
        self._connect(local=units[self._layout.hypervisor].active, tls=tls)
        for name in self._layout.daemons:
            if name in refreshed and units[name].failed:
                raise OperatorError(f"{units[name].name} did not survive its refresh. See `journalctl -u {name}`.")

    def refresh_of_all(self) -> Change:
        """What follows an upgrade of libvirt's library, which every daemon has loaded."""
        units = self._units()
        return refresh(self._host, [Service(name, units[name].name) for name in self._refreshable if units[name].pid])

    def _units(self) -> dict[str, Unit]:
        names = {name: f"{name}.service" for name in (*self._layout.daemons, *self._layout.retired, _GUESTS)}
        names |= {unit: unit for unit in FIREWALL.units}
        shown = self._systemd.show(list(names.values()))
        return {name: shown[unit] for name, unit in names.items()}

    def _states(self, units: dict[str, Unit]) -> Iterator[Change]:
        # At boot the hypervisor's daemon starts the guests that are marked for autostart.
        at_boot = (self._layout.hypervisor, _GUESTS, *[FIREWALL.unit] * bool(self._wanted.firewall_ports))
        mask = [units[name].name for name in self._layout.retired if not units[name].masked]
        enable = [units[name].name for name in at_boot if not units[name].enabled]
        start = [units[name].name for name in self._layout.daemons if units[name].failed]
        start += [] if units[_GUESTS].active else [units[_GUESTS].name]  # Or it would not shut the guests down.

        def apply() -> None:
            if mask or enable:
                self._systemd.edit("mask", mask)
                self._systemd.edit("enable", enable)
                self._systemd.reload_units()
            self._systemd.forget_failures(start)
            self._systemd.do("start", start)

        verbs = {"mask": mask, "enable": enable, "start": start}
        if steps := tuple(f"{verb} {name}" for verb, names in verbs.items() for name in names):
            yield Change("; ".join(steps), apply, details=steps)

    def _outdated(self, units: dict[str, Unit]) -> Iterator[Service]:
        """All that is pending or upgraded. A daemon that is idle, or has started since, needs nothing done."""
        records, layout, tls = self._host.records, self._layout, self._wanted.tls_uri
        pending = records.pending()

        def predates(name: str, unit: Unit) -> bool:
            return name in pending and unit.active and records.pending_details(name).get("pid", unit.pid) == unit.pid

        services = {
            name: Service(name, units[name].name)
            for name in self._refreshable
            if predates(name, units[name]) or self._runs_replaced_code(units[name])
        }
        if tls and predates(TLS_REFRESH, units[layout.listener]) and layout.listener not in services:
            summary = f"renew the certificate of {layout.listener}"
            services[TLS_REFRESH] = Service(TLS_REFRESH, act=self._renew_certificate, summary=summary)
        if tls and VNC_REFRESH in pending:
            renew = functools.partial(guests.renew_vnc_certificates, self._host)
            services[VNC_REFRESH] = Service(VNC_REFRESH, act=renew, summary="renew the certificate of guests")
        yield from services.values()
        yield from map(Service, sorted(pending & {*layout.daemons, *layout.retired, *_TLS_NAMES} - set(services)))

    def _runs_replaced_code(self, unit: Unit) -> bool:
        """Whether a package upgrade replaced the daemon's program or one of libvirt's libraries under it."""
        with contextlib.suppress(OSError):  # It may have just gone idle.
            return bool(unit.pid and _REPLACED.search(self._host.read(f"/proc/{unit.pid}/maps")))
        return False

    def _await_jobs(self, services: Sequence[Service]) -> None:
        guests.await_jobs(self._host, [service.unit for service in services], self._wanted.job_timeout)

    def _renew_certificate(self) -> None:
        """No restart, which would cut the migrations under way. virtproxyd answers on libvirtd's admin socket."""
        daemon = self._layout.listener
        command = "virt-admin", "-c", "libvirtd:///system", "server-update-tls", daemon
        if (done := answer_of(daemon, lambda: self._host.run(*command))).returncode:
            raise OperatorError(f"{daemon} did not take the new certificate: {done.stderr.strip()}")

    def _prove(self) -> None:
        self._connect(local=True, tls=True)
        self._host.records.write(_PROVEN, {"arrangement": self._wanted.arrangement})

    def _connect(self, *, local: bool, tls: bool) -> None:
        began = time.time()
        try:
            for uri in filter(None, (DEFAULT_URI if local else None, self._wanted.tls_uri if tls else None)):
                with connect(uri) as connection:
                    connection.numOfDomains()
        except OperatorError as error:
            units = {f"{name}.service" for name in (self._layout.hypervisor, self._layout.listener)}
            journal = self._systemd.journal(units, began)
            raise OperatorError(f"{error} The journal says: {journal}" if journal else str(error)) from None


def close_listeners(host: Host) -> Iterator[Change]:
    """A daemon with a TLS socket and no key does not start, and one that runs still has the key in its memory."""
    names = [f"{daemon}-{kind}.socket" for daemon in LISTENERS for kind in ("tls", "tcp")]
    units = Systemd(host).show(names) if is_running(host) else {}

    def close(socket: str) -> None:
        Systemd(host).do("stop", [socket, f"{socket.rpartition('-')[0]}.service"])
        for link in links_to(host, socket):
            link.unlink()
        Systemd(host).reload_units()

    for name, unit in units.items():
        if unit.active or links_to(host, name):
            yield Change(f"close {name}", functools.partial(close, name))
