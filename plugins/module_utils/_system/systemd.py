"""Asks systemd about many units at once, and never stops one that guests depend on."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import OperatorError

UNIT_DIR = Path("/etc/systemd/system")
NEVER_STOPPED = {
    "virtlogd.service": "holds the logs of running guests",
    "virtlockd.service": "holds the disk locks of running guests",
    "libvirt-guests.service": "shuts the guests down when it stops",
}
_PROPERTIES = (
    "LoadState,ActiveState,UnitFileState,MainPID,Triggers,TriggeredBy,"
    "BoundBy,RequiredBy,ConsistsOf,Conflicts,ConflictedBy"
)


@dataclass(frozen=True)
class Unit:
    name: str
    exists: bool = True
    masked: bool = False
    enabled: bool = False
    active: bool = False
    failed: bool = False
    pid: int = 0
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
        failed=shown["ActiveState"] == "failed",
        pid=int(shown.get("MainPID", 0)),
        triggers=names("Triggers"),
        triggered_by=names("TriggeredBy"),
        dependents=names("BoundBy", "RequiredBy", "ConsistsOf"),
        rivals=frozenset(unit for unit in names("Conflicts", "ConflictedBy") if not unit.endswith(".target")),
    )


def is_running() -> bool:
    return os.path.isdir("/run/systemd/system")


def systemctl(module: Any, *arguments: str) -> str:
    status, output, errors = module.run_command(["systemctl", *arguments], expand_user_and_vars=False)
    if status:
        raise OperatorError(f"`systemctl {' '.join(arguments)}` failed: {errors.strip()}")
    return str(output)


def links_to(name: str) -> list[Path]:
    """The links that enable a unit. Removing them spares the units in its Also=, which `disable` takes along."""
    folders = (*UNIT_DIR.glob("*.wants"), *UNIT_DIR.glob("*.requires"))
    return [folder / name for folder in folders if (folder / name).is_symlink()]


class Systemd:
    def __init__(self, module: Any) -> None:
        if not is_running():
            raise OperatorError("systemd is not running on this host, so its units cannot be managed.")
        self._module = module

    def show(self, names: Iterable[str]) -> dict[str, Unit]:
        ordered = sorted(set(names))
        if not ordered:
            return {}
        blocks = systemctl(self._module, "show", f"--property={_PROPERTIES}", "--", *ordered).strip().split("\n\n")
        return {name: parse_unit(name, block) for name, block in zip(ordered, blocks)}

    def reload_units(self) -> None:
        systemctl(self._module, "daemon-reload")

    def edit(self, verb: str, names: Iterable[str]) -> None:
        """Enable, mask or unmask. It takes effect at the next reload_units()."""
        if ordered := sorted(names):
            systemctl(self._module, verb, "--no-reload", "--", *ordered)

    def do(self, verb: str, names: Iterable[str]) -> None:
        """Start, stop, restart or reload, and on failure give the reason from the journal."""
        if not (ordered := sorted(names)):
            return
        if verb in ("stop", "restart", "try-restart"):
            self.refuse_harm(ordered)
        began = time.time()
        status, _output, error = self._run("systemctl", verb, "--", *ordered)
        if status:
            failed = [name for name, unit in self.show(ordered).items() if not unit.active] or ordered
            raise OperatorError(
                f"Cannot {verb} {', '.join(failed)}: {self.journal(failed, began) or error.strip()}", changed=True
            )

    def forget_failures(self, names: Iterable[str]) -> None:
        """Clear the start limit too. A unit that is not loaded has none, and systemctl's complaint is no matter."""
        if ordered := sorted(names):
            self._run("systemctl", "reset-failed", "--", *ordered)

    def journal(self, names: Collection[str], since: float) -> str:
        self._run("journalctl", "--sync")
        # --unit often misses why a bind failed: that comes from a helper that is gone before journald can place it.
        units = [*(f"_SYSTEMD_UNIT={name}" for name in names), "+", "_UID=0", *(f"UNIT={name}" for name in names)]
        _status, output, _errors = self._run(
            "journalctl", "--quiet", "--output=cat", "--lines=30", f"--since=@{since:.6f}", *units
        )
        return " ".join(dict.fromkeys(output.splitlines()))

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

    def _run(self, *command: str) -> tuple[int, str, str]:
        result: tuple[int, str, str] = self._module.run_command(list(command), expand_user_and_vars=False)
        return result
