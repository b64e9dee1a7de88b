"""edpm_volumes on a host. Nothing here logs a session out, or removes a path."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

from .._core import Change, Component, Identifier, UnhealthyError, bookkeeping
from .._system import daemons, files, mounts, processes
from .._system.files import HEADER, Directory, File
from .._system.service import Service, refresh
from .._system.systemd import Systemd
from . import names
from .wanted import VolumesWanted

_MULTIPATHD, _MODULE = "multipathd", "nvme_fabrics"
_CONF = "/etc/multipath.conf"
_CONF_TEXT = f"""\
{HEADER}defaults {{
    # Only a disk that has several paths is taken, and none of the partitions that a guest made on it.
    find_multipaths yes
    skip_kpartx yes
    # A LUN's number is used again for another volume.
    recheck_wwid yes
    user_friendly_names no
}}
"""
# These programs must be of the same version as their daemons, so nova-compute's container calls the host's.
_PROGRAMS = ("iscsiadm", "multipath", "multipathd")
_ON_HOST = File(
    "/etc/edpm-compute/libexec/run-on-host",
    f'#!/bin/sh\n{HEADER}exec nsenter --target 1 --mount -- "/usr/sbin/${{0##*/}}" "$@"\n',
    mode="0755",
)


class Initiator(Component[VolumesWanted]):
    def obstacles(self) -> Iterable[str]:
        names.choose(self.host, self.wanted)
        contained = {each.name for each in processes.named(self.host, names.ISCSID, _MULTIPATHD) if each.contained}
        return [f"{name} runs in a container. Stop that, and disable its unit." for name in sorted(contained)]

    def plan(self) -> Iterator[Change]:
        host, chosen = self.host, names.choose(self.host, self.wanted)
        if (record := dataclasses.asdict(chosen)) != host.records.read(names.RECORD):
            yield bookkeeping("note the host's names", lambda: host.records.write(names.RECORD, record))
        modules = File("/etc/modules-load.d/edpm-volumes.conf", f"{HEADER}{_MODULE}\n")
        yield from files.plan(
            host, names.BATCH, [*names.files(host, chosen), *self._multipath_files(), modules, _ON_HOST]
        )
        yield from mounts.offer(host, names.BATCH, [f"{_ON_HOST.path}:/usr/sbin/{name}:ro" for name in _PROGRAMS])
        if not host.path(f"/sys/module/{_MODULE}").exists():
            yield Change(f"load the kernel module {_MODULE}", lambda: host.output("modprobe", _MODULE))
        wanted = {name: f"{name}.service" for name in (names.ISCSID, *[_MULTIPATHD] * self.wanted.multipath)}
        units = Systemd(host).show(wanted.values())
        yield from daemons.at_boot(host, units.values())
        for name, unit in wanted.items():
            yield from daemons.start(host, name, units[unit])
            if units[unit].running and name in host.records.pending():
                yield refresh(host, [self._service(name, unit)])

    def confirm(self) -> None:
        questions = {names.ISCSID: ("systemctl", "is-active", "iscsid.service")}
        questions |= {_MULTIPATHD: (_MULTIPATHD, "show", "daemon")} if self.wanted.multipath else {}
        for name, command in questions.items():
            if (done := self.host.run(*command, timeout=120)).returncode:
                problem = f"{name} does not answer: {(done.stdout + done.stderr).strip()}."
                raise UnhealthyError(problem, "daemon", f"Read `journalctl -u {name}` on the host.")

    def identifiers(self) -> Iterator[Identifier]:
        found = names.installed(self.host)
        if found.initiator:
            yield Identifier("iSCSI initiator name", found.initiator, "edpm_volumes_initiator_name")
        if found.nqn:
            yield Identifier("host NQN", found.nqn, "edpm_volumes_host_nqn")

    def _multipath_files(self) -> Iterator[File | Directory]:
        """A file that someone else wrote may have an array's settings, or those of the host's own root disk."""
        text, host = self.wanted.multipath_conf, self.host
        ours = _CONF in files.manifest(host, names.BATCH)
        if not self.wanted.multipath:
            yield from [files.as_it_is(host, _CONF)] if ours and host.path(_CONF).exists() else []
            return
        if text or ours or not host.path(_CONF).exists():
            yield File(_CONF, text or _CONF_TEXT, notify=(_MULTIPATHD,))
        # If multipathd made it later, nova-compute's container would get a new mount, and so a restart.
        if not host.path("/etc/multipath").exists():
            yield Directory("/etc/multipath", mode="0700")

    def _service(self, name: str, unit: str) -> Service:
        """Sessions that are open were made under the name that the host has back, so they need no restart."""
        if name == _MULTIPATHD:
            return Service(name, unit, "reload")
        return Service(name) if names.has_sessions(self.host) else Service(name, unit)
