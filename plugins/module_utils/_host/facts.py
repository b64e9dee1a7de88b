"""What edpm_host needs to know of a host: what its hardware and kernel can do."""

from __future__ import annotations

import re
from typing import Any

from . import kernel


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    flags = re.search(r"^flags\s*:(.*)", kernel.at("/proc/cpuinfo").read_text(), re.MULTILINE)
    governors = [kernel.at(path).with_name("scaling_available_governors") for path in kernel.governors()]
    return {
        "virtualisation": sorted({"vmx", "svm"} & set(flags[1].split() if flags else ())),
        "memory_kib": kernel.memory_kib("MemTotal"),
        "nodes": [{"id": node, "memory_kib": kernel.memory_kib("MemTotal", node)} for node in kernel.nodes()],
        "page_sizes_kib": kernel.page_sizes(),
        "governors": governors[0].read_text().split() if governors else [],
    }
