"""What a host runs and what is pending on it, for `edpm-runner status` and the report of an update."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._core import Host
from .._host import interface as tuning
from .._nova import interface as nova
from .._system import kernels

# Notes a kernel that a reboot did not bring, so that a pinned boot loader does not get the host rebooted for ever.
PASSED_OVER = "reboot/kernel"
_PACKAGES = {
    "nova": ("python3-nova",),
    "libvirt": ("libvirt0", "libvirt-libs"),
    "qemu": ("qemu-system-common", "qemu-kvm-common"),
}


@dataclass(frozen=True)
class Status:
    """reboot has the reasons for one. old_qemu names the guests whose QEMU has been replaced since they started."""

    versions: dict[str, str] = field(default_factory=dict)
    reboot: list[str] = field(default_factory=list)
    old_qemu: list[str] = field(default_factory=list)


def gather(host: Host, packages: Mapping[str, str], *, thorough: bool) -> Status:
    versions = {what: packages[name] for what, names in _PACKAGES.items() for name in names if name in packages}
    if image := nova.image_id(host):
        versions["nova"] = f"image {image[:12]}"
    versions["kernel"] = os.uname().release
    return Status(versions, list(reboot_reasons(host, thorough=thorough)), list(_on_old_qemu(host)))


def reboot_reasons(host: Host, *, thorough: bool) -> Iterator[str]:
    """needs-restarting starts dnf, which a deploy is spared."""
    if tuning.reboot_requested(host):
        yield "edpm_host asked for one"
    if host.path("/run/reboot-required").exists():
        yield "/run/reboot-required exists"
    if thorough and host.which("needs-restarting"):
        done = host.run("needs-restarting", "-r", env={"LC_ALL": "C"})
        if done.returncode == 1 and "Reboot is required" in done.stdout:  # dnf's own failures have this status too.
            yield "needs-restarting says so"
    if (newer := kernels.newer(host)) and newer != host.records.read(PASSED_OVER).get("release"):
        yield f"the kernel {newer} is installed, and {os.uname().release} runs"


def _on_old_qemu(host: Host) -> Iterator[str]:
    for guest in host.glob("/run/libvirt/qemu/*.xml"):
        with contextlib.suppress(OSError):  # It may have just stopped.
            program = host.path(f"/proc/{host.read(guest.with_suffix('.pid')).strip()}/exe").readlink()
            yield from [guest.stem] * program.name.endswith(" (deleted)")
