"""Asks systemd about many units at once, and never stops one that guests depend on."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._core import Host, OperatorError

UNIT_DIR = "/etc/systemd/system"
NEVER_STOPPED = {
    "virtlogd.service": "holds the logs of running guests",
    "virtlockd.service": "holds the disk locks of running guests",
    "libvirt-guests.service": "shuts the guests down when it stops",
    "ovs-vswitchd.service": "forwards the packets of running guests",
}
_PROPERTIES = (
    "LoadState,ActiveState,UnitFileState,MainPID,InvocationID,NeedDaemonReload,Triggers,TriggeredBy,"
    "BoundBy,RequiredBy,ConsistsOf,Conflicts,ConflictedBy"
)
_JOB_SECONDS = 1800  # Longer than any unit of ours may take to stop and start.

Verb = Literal["stop", "reload", "try-restart", "restart", "start"]


@dataclass(frozen=True)
class Unit:
    name: str
    exists: bool = True
    masked: bool = False
    enabled: bool = False
    generated: bool = False  # As a quadlet is. It can be neither enabled nor disabled.
    active: bool = False  # Also while it starts, stops or waits to be restarted.
    running: bool = False
    failed: bool = False
    pid: int = 0
    invocation: str = ""  # Names one start of the unit.
    stale: bool = False  # Its files have changed since systemd read them.
    triggers: frozenset[str] = frozenset()
    triggered_by: frozenset[str] = frozenset()
    dependents: frozenset[str] = frozenset()  # These stop when this unit does.
    rivals: frozenset[str] = frozenset()  # These stop when this unit starts.


def parse_unit(name: str, block: str) -> Unit:
    shown = dict(line.partition("=")[::2] for line in block.splitlines())

    def names(*keys: str) -> frozenset[str]:
        return frozenset(word for key in keys for word in shown.get(key, "").split())

    return Unit(
        name=name,
        exists=shown["LoadState"] != "not-found",
        masked=shown["LoadState"] == "masked",
        enabled=shown.get("UnitFileState") == "enabled",
        active=shown["ActiveState"] not in ("inactive", "failed"),
        running=shown["ActiveState"] == "active",
        generated=shown.get("UnitFileState") == "generated",
        invocation=shown.get("InvocationID", ""),
        stale=shown.get("NeedDaemonReload") == "yes",
        failed=shown["ActiveState"] == "failed",
        pid=int(shown.get("MainPID", 0)),
        triggers=names("Triggers"),
        triggered_by=names("TriggeredBy"),
        dependents=names("BoundBy", "RequiredBy", "ConsistsOf"),
        rivals=frozenset(unit for unit in names("Conflicts", "ConflictedBy") if not unit.endswith(".target")),
    )


def is_running(host: Host) -> bool:
    return host.path("/run/systemd/system").is_dir()


def links_to(host: Host, name: str) -> list[Path]:
    """The links that enable a unit. Removing them spares the units in its Also=, which `disable` takes along."""
    directories = (*host.glob(f"{UNIT_DIR}/*.wants"), *host.glob(f"{UNIT_DIR}/*.requires"))
    return [directory / name for directory in directories if (directory / name).is_symlink()]


class Systemd:
    """The only way to systemctl."""

    def __init__(self, host: Host) -> None:
        if not is_running(host):
            raise OperatorError("systemd is not running on this host, so its units cannot be managed.")
        self._host = host

    def show(self, names: Iterable[str]) -> dict[str, Unit]:
        if not (ordered := sorted(set(names))):
            return {}
        shown = self._host.output("systemctl", "show", f"--property={_PROPERTIES}", "--", *ordered)
        return {name: parse_unit(name, block) for name, block in zip(ordered, shown.strip().split("\n\n"))}

    def reload_units(self) -> None:
        self._host.output("systemctl", "daemon-reload")

    def edit(self, verb: Literal["enable", "disable", "mask", "unmask"], names: Iterable[str]) -> None:
        """It takes effect at the next reload_units()."""
        if ordered := sorted(names):
            self._host.output("systemctl", verb, "--no-reload", "--", *ordered)

    def do(self, verb: Verb, names: Iterable[str]) -> None:
        """A failure gives the reason from the journal."""
        if not (ordered := sorted(names)):
            return
        if verb not in ("start", "reload"):
            self.refuse_harm(ordered)
        began = time.time()
        done = self._host.run("systemctl", verb, "--", *ordered, timeout=_JOB_SECONDS)
        if done.returncode:
            failed = [name for name, unit in self.show(ordered).items() if not unit.active] or ordered
            cause = self.journal(failed, began) or done.stderr.strip()
            raise OperatorError(f"Cannot {verb} {', '.join(failed)}: {cause}", changed=True)

    def forget_failures(self, names: Iterable[str]) -> None:
        """Clear the start limit too. A unit that is not loaded has none, and systemctl's complaint is no matter."""
        if ordered := sorted(names):
            self._host.run("systemctl", "reset-failed", "--", *ordered)

    def journal(self, names: Collection[str], since: float) -> str:
        self._host.run("journalctl", "--sync")
        # --unit often misses why a bind failed: that comes from a helper that is gone before journald can place it.
        units = [*(f"_SYSTEMD_UNIT={name}" for name in names), "+", "_UID=0", *(f"UNIT={name}" for name in names)]
        done = self._host.run("journalctl", "--quiet", "--output=cat", "--lines=30", f"--since=@{since:.6f}", *units)
        return " ".join(dict.fromkeys(done.stdout.splitlines()))

    def refuse_harm(self, stopping: Iterable[str]) -> None:
        """Follow all that would stop along with these units."""
        asked = frontier = set(stopping)
        seen: set[str] = set()
        while frontier:
            seen |= frontier
            units = [unit for unit in self.show(frontier).values() if unit.active]
            for unit in units:
                if unit.name in NEVER_STOPPED:
                    raise OperatorError(
                        f"This change needs {', '.join(sorted(asked))} stopped, but {unit.name} "
                        f"{NEVER_STOPPED[unit.name]}, and is never stopped. Move the guests away, "
                        f"stop {unit.name} yourself, and run again."
                    )
            frontier = {name for unit in units for name in unit.dependents} - seen
