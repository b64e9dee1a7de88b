"""Whether a host needs a reboot, and why."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from .._core import records as _state
from .._host import kernel
from .._host.component import REBOOT

# Notes a kernel that a reboot did not bring, so that a pinned boot loader does not get the host rebooted for ever.
PASSED_OVER = "reboot/kernel"
_RELEASE = re.compile(r"(\d+\.\d+[\d.]*)(?:-(\d[\d.]*))?(.*)")
_ARCHITECTURE = re.compile(r"amd64|arm64|x86_64|aarch64|ppc64(le|el)|s390x|riscv64")
_NOT_FLAVOURS = frozenset(("deb", "bpo", "el", "fc"))


def reasons(module: Any) -> list[str]:
    found = []
    if REBOOT in _state.owed() and _state.read_record("host-reboot").get("boot") in (None, kernel.boot_id()):
        found.append("edpm_host asked for one")
    if kernel.at("/run/reboot-required").exists():
        found.append("/run/reboot-required exists")
    if program := module.get_bin_path("needs-restarting"):
        status, output, _errors = module.run_command([program, "-r"], environ_update={"LC_ALL": "C"})
        if status == 1 and "Reboot is required" in output:  # dnf's own failures have this status too.
            found.append("needs-restarting says so")
    if (newer := newer_kernel()) and newer != _state.read_record(PASSED_OVER).get("release"):
        found.append(f"the kernel {newer} is installed, and {os.uname().release} runs")
    return found


def newer_kernel() -> str | None:
    installed = [path.name.removeprefix("vmlinuz-") for path in kernel.at("/boot").glob("vmlinuz-*")]
    return newest_after(os.uname().release, installed)


def newest_after(running: str, installed: Iterable[str]) -> str | None:
    """The newest release that is newer than the running one, and of its flavour: a debug kernel is no upgrade."""
    if not (now := _parsed(running)):
        return None
    newer = [
        (other[1], release)
        for release in installed
        if (other := _parsed(release)) and other[0] == now[0] and other[1] > now[1]
    ]
    return max(newer)[1] if newer else None


def _parsed(release: str) -> tuple[list[str], list[list[int]]] | None:
    if not (match := _RELEASE.fullmatch(_ARCHITECTURE.sub("", release))):
        return None
    flavour = [word for word in re.findall(r"[a-z]+", match[3]) if word not in _NOT_FLAVOURS]
    return flavour, [[int(number) for number in re.findall(r"\d+", part or "")] for part in match.groups()]
