"""Tells what a run did to a lab machine's services and guests."""

import contextlib
from dataclasses import dataclass, field

_JOBS = " ".join(f"JOB_TYPE={kind}" for kind in ("stop", "restart", "try-restart", "reload"))
_GUESTS = "pgrep --full '^/usr/bin/qemu-system.* guest='"


@dataclass
class Disturbed:
    # Those that systemd was told to stop, restart or reload. A daemon of libvirt that ends for idleness is not.
    units: set = field(default_factory=set)


@contextlib.contextmanager
def watching(machine):
    """Yields a Disturbed, which is filled when the block ends. Guests must run, and keep their processes."""
    guests, disturbed = machine.sh(_GUESTS), Disturbed()
    cursor = machine.sh("journalctl --sync; journalctl -n 0 --show-cursor").rpartition("cursor: ")[2]
    yield disturbed
    query = f"journalctl --sync; journalctl -q --after-cursor '{cursor}' -o cat --output-fields UNIT _PID=1 {_JOBS}"
    disturbed.units = {unit for unit in machine.sh(query).split() if not unit.startswith("session-")}
    assert machine.sh(_GUESTS) == guests
