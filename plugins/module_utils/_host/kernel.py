"""Where the kernel shows its modules, huge pages and governors, and how to read them."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

ROOT = Path("/")
GOVERNORS = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"


def at(path: str) -> Path:
    return ROOT / path.lstrip("/")


def pool_file(size_kib: int, node: int | None) -> str:
    """The file that holds the number of huge pages, on the whole host or on one NUMA node."""
    place = "/sys/kernel/mm" if node is None else f"/sys/devices/system/node/node{node}"
    return f"{place}/hugepages/hugepages-{size_kib}kB/nr_hugepages"


def pages(size_kib: int, node: int | None) -> int:
    """Surplus pages are not counted: they are in use, and leave the pool as soon as they are free."""
    total = at(pool_file(size_kib, node))
    return int(total.read_text()) - int(total.with_name("surplus_hugepages").read_text())


def page_sizes() -> list[int]:
    return sorted(int(path.name[10:-2]) for path in at("/sys/kernel/mm/hugepages").glob("hugepages-*kB"))


def nodes() -> list[int]:
    """The NUMA nodes that have memory."""
    return sorted(int(path.parent.name[4:]) for path in at("/sys/devices/system/node").glob("node[0-9]*/hugepages"))


def memory_kib(field: str, node: int | None = None) -> int:
    text = at("/proc/meminfo" if node is None else f"/sys/devices/system/node/node{node}/meminfo").read_text()
    return int(re.findall(rf"\b{field}: +(\d+)", text)[0])


def governors() -> dict[str, str]:
    """Each frequency policy's file, with the governor in it. The policy of an offline CPU cannot be read."""
    found = {}
    for path in sorted(ROOT.glob(GOVERNORS[1:])):
        with contextlib.suppress(OSError):
            found[f"/{path.relative_to(ROOT)}"] = path.read_text().strip()
    return found


def is_loaded(module: str) -> bool:
    return at(f"/sys/module/{module}").is_dir()


def boot_id() -> str:
    return at("/proc/sys/kernel/random/boot_id").read_text().strip()
