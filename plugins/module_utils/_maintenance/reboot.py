"""The host's side of a reboot: why it needs one, the forced run that it is due in, and what a boot settles."""

import dataclasses
import time
from dataclasses import dataclass

from .._core import Host, OperatorError
from .._host import interface as tuning
from .._nova import interface as nova
from .._run import status
from .._system import kernels
from . import state

_ROUND = "reboot/round"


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
    reasons = list(status.reboot_reasons(host, thorough=True))
    return Need(state.gather(host, state.REBOOT, state_path), reasons, Round(**host.records.read(_ROUND)))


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
            host.records.write(status.PASSED_OVER, {"release": newer})
            host.warn(f"The reboot did not bring the kernel {newer}. Check the boot loader's default.")
        else:
            host.records.remove(status.PASSED_OVER)
    return nova.starts_at_boot(host)


def finish(host: Host) -> None:
    with host.records.locked():
        if noted := host.records.read(_ROUND):
            host.records.write(_ROUND, {**noted, "due": False, "at": time.time()})
        host.records.remove(f"{state.REBOOT}/job")
