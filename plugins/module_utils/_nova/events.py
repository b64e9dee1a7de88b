"""Whether nova-compute gets libvirt's events.

At a host's very first start Nova 31 connects to libvirt before it has an event loop, and only its log says so.
"""

from __future__ import annotations

from .._core import Host
from .._system.systemd import Unit

RECORD = "nova/events"
_START, _WARNING = "Starting compute node", "does not support events"


def are_missed(host: Host, unit: Unit, log_file: str | None) -> bool:
    if not unit.running or host.records.read(RECORD) == {"invocation": unit.invocation}:
        return False
    pattern = f"{_START}|{_WARNING}"
    if log_file:
        found = host.run("grep", "--text", "--no-filename", "-E", pattern, str(host.path(log_file)))
    else:
        found = host.run("journalctl", "--output=cat", f"--grep={pattern}", f"_SYSTEMD_INVOCATION_ID={unit.invocation}")
    return _WARNING in found.stdout.rpartition(_START)[2]


def is_checked(host: Host, unit: Unit) -> bool:
    return host.records.read(RECORD).get("invocation") == unit.invocation


def note_checked(host: Host, unit: Unit, *, missed: bool) -> None:
    """Call it once the service is up. If it gets events, the log is not searched again for this start of the unit."""
    host.records.write(RECORD, {"invocation": unit.invocation, **({"missed": True} if missed else {})})
