"""Which of libvirt's services need what, once their files and sockets are in place. Does no I/O."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._system.systemd import Unit
from .certificates import DAEMON_REFRESH, GUEST_REFRESH

RELOADED = ("virtlogd", "virtlockd")
GUESTS = "libvirt-guests.service"


@dataclass(frozen=True)
class Wanted:
    hypervisor: str  # The daemon that runs the guests.
    listener: str  # The daemon that peers connect to.
    daemons: list[str]
    retired: list[str]  # The other mode's daemons.
    tls_uri: str | None
    arrangement: str  # The mode and the listeners, as one text to compare.


@dataclass(frozen=True)
class Step:
    verb: str
    subject: str

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"


def plan(
    wanted: Wanted,
    units: Mapping[str, Unit],
    owed: Collection[str],
    upgraded: Collection[str],
    outdated: Mapping[str, Any],
) -> list[Step]:
    """outdated holds the daemons' process ids from just after their files were written."""

    def unit(daemon: str) -> Unit:
        return units[f"{daemon}.service"]

    def is_old(daemon: str) -> bool:
        before = outdated.get(daemon)
        return unit(daemon).active and (not isinstance(before, int) or before == unit(daemon).pid)

    steps = [Step("mask", unit(daemon).name) for daemon in wanted.retired if not unit(daemon).masked]
    steps += [Step("stop", unit(daemon).name) for daemon in wanted.retired if unit(daemon).active]
    # At boot the hypervisor's daemon starts the guests that are marked for autostart.
    steps += [Step("enable", each.name) for each in (unit(wanted.hypervisor), units[GUESTS]) if not each.enabled]
    for daemon in wanted.daemons:
        if daemon in upgraded or (daemon in owed and is_old(daemon)):
            steps.append(Step("reload" if daemon in RELOADED else "restart", unit(daemon).name))
        elif unit(daemon).failed:
            steps.append(Step("start", unit(daemon).name))
    if not units[GUESTS].active:  # It shuts the guests down only if it was started.
        steps.append(Step("start", GUESTS))
    if wanted.tls_uri:
        restarted = Step("restart", unit(wanted.listener).name) in steps
        if DAEMON_REFRESH in owed and is_old(wanted.listener) and not restarted:
            steps.append(Step("renew the certificate of", wanted.listener))
        if GUEST_REFRESH in owed:
            steps.append(Step("renew the certificate of", "guests"))
    return steps
