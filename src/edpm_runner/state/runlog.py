"""A run's log in the state directory."""

import contextlib
import os
from pathlib import Path

from .directory import create

MAX_BYTES = 64 << 20


class RunLog:
    """Losing the log is no reason to stop a run halfway, so a failed write only ends the log."""

    def __init__(self, path: Path) -> None:
        self._handle = create(path)
        self._size = 0
        self.cut_short = ""

    def write(self, line: str) -> None:
        if self.cut_short:
            return
        try:
            self._size += os.write(self._handle, f"{line}\n".encode(errors="replace"))
        except OSError as error:
            self.cut_short = f"The log was cut short: {error.strerror}."
        if self._size > MAX_BYTES:
            self.cut_short = f"The log was cut short at its limit of {MAX_BYTES >> 20} MiB."

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._handle)
