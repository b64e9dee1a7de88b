"""Where the kernel shows its huge pages and governors, and what the hardware can do."""

from __future__ import annotations

import contextlib
import errno
import re
from dataclasses import dataclass

from .._core import Host, OperatorError

GOVERNORS = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
_NODES = "/sys/devices/system/node"


@dataclass(frozen=True)
class Pool:
    """The huge pages of one size, on one NUMA node or, if node is None, on the whole host."""

    size_kib: int
    node: int | None

    def __str__(self) -> str:
        return f"{size_name(self.size_kib)} huge pages" + ("" if self.node is None else f" on node {self.node}")

    @property
    def file(self) -> str:
        place = "/sys/kernel/mm" if self.node is None else f"{_NODES}/node{self.node}"
        return f"{place}/hugepages/hugepages-{self.size_kib}kB/nr_hugepages"

    def count(self, host: Host) -> int:
        """Surplus pages are not counted: they are in use, and leave the pool as soon as they are free."""
        return int(host.read(self.file)) - int(host.read(host.path(self.file).with_name("surplus_hugepages")))


@dataclass(frozen=True)
class Facts:
    virtualisation: list[str]
    memory_kib: int
    nodes: dict[int, int]  # The NUMA nodes that have memory, with its size in KiB.
    page_sizes_kib: list[int]
    governors: list[str]


def gather(host: Host) -> Facts:
    flags = re.search(r"^flags\s*:(.*)", host.read("/proc/cpuinfo"), re.MULTILINE)
    nodes = sorted(int(path.parent.name[4:]) for path in host.glob(f"{_NODES}/node[0-9]*/hugepages"))
    offered = [host.path(path).with_name("scaling_available_governors") for path in governors(host)]
    return Facts(
        virtualisation=sorted({"vmx", "svm"} & set(flags[1].split() if flags else ())),
        memory_kib=memory_kib(host, "MemTotal"),
        nodes={node: memory_kib(host, "MemTotal", f"{_NODES}/node{node}") for node in nodes},
        page_sizes_kib=page_sizes(host),
        governors=host.read(offered[0]).split() if offered else [],
    )


def size_name(kib: int) -> str:
    return f"{kib >> 20}G" if kib % (1 << 20) == 0 else f"{kib >> 10}M" if kib % 1024 == 0 else f"{kib}K"


def page_sizes(host: Host) -> list[int]:
    return sorted(int(path.name[10:-2]) for path in host.glob("/sys/kernel/mm/hugepages/hugepages-*kB"))


def memory_kib(host: Host, field: str, directory: str = "/proc") -> int:
    return int(re.findall(rf"\b{field}: +(\d+)", host.read(f"{directory}/meminfo"))[0])


def governors(host: Host) -> dict[str, str]:
    """Each frequency policy's file, with the governor in it. The policy of an offline CPU cannot be read."""
    found = {}
    for path in host.glob(GOVERNORS):
        with contextlib.suppress(OSError):
            found[host.name_of(path)] = path.read_text().strip()
    return found


def write(host: Host, path: str, value: object) -> None:
    try:
        host.path(path).write_text(f"{value}\n")
    except OSError as error:
        if error.errno != errno.ENOMEM:  # A pool that stays too small is reported as such.
            raise OperatorError(f"The kernel refused {value} for {path}: {error.strerror}.") from None
