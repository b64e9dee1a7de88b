"""What an update has done to each host, and what it leaves to the operator. Does no I/O."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ...module_utils._run.status import Status


def of_host(before: Status, after: Status, packages: int) -> dict[str, Any]:
    rest = {"old_qemu": after.old_qemu, "reboot": after.reboot}
    return {"packages": packages, "before": before.versions, "after": after.versions, **rest}


def text(hosts: Mapping[str, Mapping[str, Any]]) -> str:
    """Hosts that are alike share a line."""
    alike, lines = defaultdict(list), []
    for name, host in hosts.items():
        old, count = host["before"], host["packages"]
        same = [what for what, new in host["after"].items() if old.get(what, new) == new]
        parts = [f"{what} {old[what]} -> {new}" for what, new in host["after"].items() if what not in same]
        parts += [f"Unchanged: {', '.join(same)}"] * bool(same)
        alike[f"Packages upgraded: {count}. {'. '.join(parts)}."].append(name)
        if host["reboot"]:
            alike[f"A reboot is needed: {'; '.join(host['reboot'])}."].append(name)
        if guests := ", ".join(host["old_qemu"]):
            lines.append(f"{name}: These guests run the old QEMU until they migrate or are stopped: {guests}.")
    return "\n".join([*(f"{', '.join(names)}: {line}" for line, names in alike.items()), *lines])
