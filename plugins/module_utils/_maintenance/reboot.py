"""The host's side of a reboot: why it needs one, the forced run that it is due in, and what a boot settles."""

import dataclasses
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .._core import Host, OperatorError
from .._host import interface as tuning
from .._nova import interface as nova
from . import kernels, state

_ROUND = "reboot/round"
# Notes a kernel that a reboot did not bring, so that a pinned boot loader does not get the host rebooted for ever.
_PASSED_OVER = "reboot/kernel"


@dataclass(frozen=True)
class Round:
    """A forced run, named by when it began. at is when this host last heard of it. The fields are the stored format."""

    began: str = ""
    due: bool = False
    at: float = 0


@dataclass(frozen=True)
class Need:
    state: state.State
    reasons: list[str]
    round: Round


def need(host: Host, state_path: str) -> Need:
    return Need(state.gather(host, state.REBOOT, state_path), list(reasons(host)), Round(**host.records.read(_ROUND)))


def reasons(host: Host) -> Iterator[str]:
    if tuning.reboot_requested(host):
        yield "edpm_host asked for one"
    if host.path("/run/reboot-required").exists():
        yield "/run/reboot-required exists"
    if host.which("needs-restarting"):
        done = host.run("needs-restarting", "-r", env={"LC_ALL": "C"})
        if done.returncode == 1 and "Reboot is required" in done.stdout:  # dnf's own failures have this status too.
            yield "needs-restarting says so"
    if (newer := kernels.newer(host)) and newer != host.records.read(_PASSED_OVER).get("release"):
        yield f"the kernel {newer} is installed, and {os.uname().release} runs"


def join_round(host: Host, began: str) -> None:
    with host.records.locked():
        host.records.write(_ROUND, dataclasses.asdict(Round(began, due=True, at=time.time())))


def booted(host: Host) -> bool:
    """Clear what the reboot was needed for. Returns whether nova-compute is meant to come up."""
    with host.records.locked():
        if host.records.read(f"{state.REBOOT}/job").get("boot_id") in (None, host.boot_id()):
            raise OperatorError("The host has not rebooted. Run again.")
        host.records.clear_pending(tuning.REBOOT)
        if newer := kernels.newer(host):
            host.records.write(_PASSED_OVER, {"release": newer})
            host.warn(f"The reboot did not bring the kernel {newer}. Check the boot loader's default.")
        else:
            host.records.remove(_PASSED_OVER)
    return nova.starts_at_boot(host)


def finish(host: Host) -> None:
    with host.records.locked():
        if noted := host.records.read(_ROUND):
            host.records.write(_ROUND, {**noted, "due": False, "at": time.time()})
        host.records.remove(f"{state.REBOOT}/job")
