"""The units that may run nova-compute."""

import re
from collections.abc import Iterable

from .._system.systemd import UNIT_DIR, Systemd, Unit

PACKAGE_UNITS = ("nova-compute.service", "openstack-nova-compute.service")
CONTAINER_UNIT = "edpm_nova_compute.service"
CONTAINER_UNIT_FILE = f"{UNIT_DIR}/{CONTAINER_UNIT}"
# The lines that count for a running service once systemd has reloaded its units.
_RELOADED = re.compile(r"^(#|Restart|KillMode|ExecStop|TimeoutStopSec).*\n", re.MULTILINE)


def start_alike(one: str, other: str) -> bool:
    """Whether two texts of a unit's file give the same process."""
    return _RELOADED.sub("", one) == _RELOADED.sub("", other)


def is_on(unit: Unit) -> bool:
    """Now, or after a boot."""
    return unit.active or unit.enabled


def turn_off(systemd: Systemd, units: Iterable[Unit]) -> None:
    on = [unit for unit in units if is_on(unit)]
    if enabled := [unit.name for unit in on if unit.enabled]:
        systemd.edit("disable", enabled)
        systemd.reload_units()
    systemd.do("stop", (unit.name for unit in on))


def enable(systemd: Systemd, name: str) -> None:
    systemd.edit("enable", [name])
    systemd.reload_units()
