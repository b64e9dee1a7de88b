"""The host's processes, as /proc shows them."""

import contextlib
from dataclasses import dataclass

from .._core import Host


@dataclass(frozen=True)
class Process:
    """contained says that its root directory is not the host's. units are the services that it runs under."""

    pid: int
    name: str
    arguments: list[str]
    contained: bool
    units: list[str]

    def sees(self, path: str) -> str:
        """Where a path of its own is found from outside."""
        if not path.startswith("/"):
            return f"/proc/{self.pid}/cwd/{path}"
        return f"/proc/{self.pid}/root{path}" if self.contained else path


def named(host: Host, *prefixes: str) -> list[Process]:
    """Those whose name, which the kernel cuts to 15 characters, starts with one of the prefixes."""
    found = []
    for directory in host.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):  # The process may have ended.
            if (name := host.read(directory / "comm").strip()).startswith(prefixes):
                contained = not (directory / "root").samefile(host.root)
                groups = host.read(directory / "cgroup").replace("/", "\n").split()
                arguments = host.read(directory / "cmdline").rstrip("\0").split("\0")
                units = [part for part in groups if ".service" in part]
                found.append(Process(int(directory.name), name, arguments, contained, units))
    return sorted(found, key=lambda process: process.pid)
