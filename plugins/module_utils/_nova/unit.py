"""nova-compute's systemd unit, and its log."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._system.systemd import systemctl

# After these nova-compute goes on running, and may even report as up, but is of no use.
_HOPELESS = re.compile(r"ACCESS_REFUSED|NOT_ALLOWED|CERTIFICATE_VERIFY_FAILED|Error updating resources for node")
_TELLING = re.compile(r"\b(ERROR|CRITICAL)\b|^[\w.]*(Error|Exception)\b|^Error: |Failed |Timed out waiting|exited, ")
_PREFIX = re.compile(r"^\d{4}-\S+ \S+ \d+ |\[(None )?(req-[^\]]*|-)\] ")
_TRACEBACK = re.compile(r"ERROR \S+( {3}| ?$| Traceback | During handling| The above exception)")
_MOST_LINES = 12
_MOST_BYTES = 8 << 20


@dataclass(frozen=True)
class Status:
    """invocation names one start of the unit. A generated one, such as a quadlet, cannot be enabled or disabled."""

    active: str
    enabled: bool
    invocation: str
    generated: bool = False

    @property
    def running(self) -> bool:
        return self.active == "active"

    @property
    def at_rest(self) -> bool:
        return self.active in ("inactive", "failed") and not self.enabled


def observe(module: Any, units: Sequence[str]) -> dict[str, Status]:
    output = systemctl(module, "show", "--property=ActiveState,UnitFileState,InvocationID", *units)
    blocks = [dict(line.split("=", 1) for line in block.splitlines()) for block in output.strip().split("\n\n")]
    return dict(zip(units, map(_status, blocks)))


def _status(shown: Mapping[str, str]) -> Status:
    state = shown.get("UnitFileState")
    return Status(shown["ActiveState"], state == "enabled", shown.get("InvocationID", ""), state == "generated")


class Log:
    """What the unit logs from now on. A crash before Nova has read its configuration shows only in the journal."""

    def __init__(self, module: Any, unit: str, file: str | None) -> None:
        self._module = module
        self._journal = ["journalctl", "--quiet", "--output=cat", f"--unit={unit}", f"--since=@{time.time():.6f}"]
        self._file = Path(file) if file else None
        self._offset = self._file.stat().st_size if self._file and self._file.exists() else 0

    def is_hopeless(self) -> bool:
        return bool(_HOPELESS.search(self._from_file() if self._file else self._from_journal()))

    def excerpt(self) -> str:
        return excerpt(f"{self._from_file()}\n{self._from_journal()}")

    def _from_journal(self) -> str:
        return str(self._module.run_command(self._journal, errors="replace")[1])

    def _from_file(self) -> str:
        if self._file:
            with contextlib.suppress(FileNotFoundError), self._file.open("rb") as handle:
                handle.seek(self._offset if self._offset <= self._file.stat().st_size else 0)
                return handle.read(_MOST_BYTES).decode(errors="replace")
        return ""


def excerpt(log: str) -> str:
    """The errors, each once and without their tracebacks; or else the last lines."""
    lines = [_PREFIX.sub("", line) for line in log.splitlines() if line.strip() and " DEBUG " not in line]
    errors = [line for line in lines if _TELLING.search(line) and not _TRACEBACK.search(line)]
    distinct = list({re.sub(r"\d+", "", line): line for line in errors}.values())
    chosen = distinct[:_MOST_LINES] or lines[-_MOST_LINES:]
    return "\n".join("  " + re.sub(r"://\S*@", "://***@", line)[:400] for line in chosen)
