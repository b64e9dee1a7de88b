"""The host's processes, as /proc shows them."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from .._host.kernel import at


@dataclass(frozen=True)
class Process:
    """contained says that its root folder is not the host's. units are the services that it runs under."""

    pid: int
    name: str
    arguments: list[str]
    contained: bool
    units: list[str]

    def sees(self, path: str) -> Path:
        """Where a path of its own is found from outside."""
        if not path.startswith("/"):
            return at(f"/proc/{self.pid}/cwd") / path
        return at(f"/proc/{self.pid}/root{path}" if self.contained else path)


def named(*prefixes: str) -> list[Process]:
    """Those whose name, which the kernel cuts to 15 characters, starts with one of the prefixes."""
    found = []
    for folder in at("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # The process may have ended.
            if (name := _text(folder / "comm").strip()).startswith(prefixes):
                contained = not os.path.samefile(folder / "root", at("/"))
                units = [part for part in _text(folder / "cgroup").replace("/", "\n").split() if ".service" in part]
                arguments = _text(folder / "cmdline").rstrip("\0").split("\0")
                found.append(Process(int(folder.name), name, arguments, contained, units))
    return sorted(found, key=lambda process: process.pid)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
