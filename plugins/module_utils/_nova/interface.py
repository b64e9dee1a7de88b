"""What other roles, `verify`, `reboot` and `scale_in` may know of edpm_nova."""

from __future__ import annotations

import functools
import pwd
from collections.abc import Iterable, Iterator

from .._core import Change, Host, OperatorError, Wanted
from .._system import accounts, systemd
from . import units
from .existing import existing_nova, foreign_unit_files, running
from .identity import id_files, read_compute_id
from .registration import differences
from .release import last_good
from .traits import GuestCpu, Migration, Traits
from .wanted import USER, ExpectedService, NovaWanted

__all__ = [
    "USER", "ExpectedService", "GuestCpu", "Migration", "Traits",
    "differences", "existing_nova", "foreign_unit_files",
]  # fmt: skip


def expected_service(wanted: Wanted) -> ExpectedService | None:
    return wanted.service if isinstance(wanted, NovaWanted) and wanted.enabled else None


def account() -> pwd.struct_passwd | None:
    return accounts.user(USER)


def runs_from_package(host: Host) -> bool:
    """Whether someone else's nova-compute is here, and not in a container."""
    return (existing := existing_nova(host)) is not None and existing.program is not None


def is_running(host: Host) -> bool:
    """Whoever started it."""
    return bool(running(host))


def image_id(host: Host) -> str | None:
    """Of the container that last came up."""
    release = last_good(host)[0]
    return release.version if release and release.unit == units.CONTAINER_UNIT else None


def starts_at_boot(host: Host) -> bool:
    return any(unit.enabled or unit.running for unit in _units(host))


def compute_id(host: Host, state_path: str) -> str | None:
    return read_compute_id(host, compute_id_files(host, state_path))


def compute_id_files(host: Host, state_path: str) -> list[str]:
    """state_path counts where no deployment has recorded one."""
    release = last_good(host)[0]
    return id_files(release.state_path if release else state_path)


def stop(host: Host) -> Iterator[Change]:
    """For good, so that the host does not register anew."""
    for unit in filter(units.is_on, _units(host)):
        yield Change(f"stop and disable {unit.name}", functools.partial(units.turn_off, systemd.Systemd(host), [unit]))
    if not host.check_mode and (others := running(host)):
        raise OperatorError(
            f"nova-compute runs as process {others[0].pid}, outside the units that are known here, and would register "
            "anew. Stop it for good, and run again."
        )


def _units(host: Host) -> Iterable[systemd.Unit]:
    names = (*units.PACKAGE_UNITS, units.CONTAINER_UNIT)
    return systemd.Systemd(host).show(names).values() if systemd.is_running(host) else ()
