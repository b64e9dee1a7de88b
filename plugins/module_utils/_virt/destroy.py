"""Ends guests: asks them all to shut down, waits for one shared deadline, and powers off the rest."""

import contextlib
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core import OperatorError
from .connection import Connection, Domain, binding, ignoring

_POLL_SECONDS = 0.25
_ASK_AGAIN_SECONDS = 5  # A guest that is still booting misses the power button.


@dataclass
class Guest:
    name: str
    domain: Domain  # None if there is no such guest.
    state: str  # missing, stopped, running, paused or unresponsive
    persistent: bool = False
    outcome: str = ""
    seconds: float = 0.0
    undefined: bool = False
    error: str = ""

    @property
    def active(self) -> bool:
        return self.state not in ("missing", "stopped")

    @property
    def final_state(self) -> str:
        if self.outcome == "failed":
            return self.state
        return "stopped" if self.persistent and not self.undefined else "missing"


def destroy(
    connection: Connection, names: Sequence[str], timeout: int, *, undefine: bool, check_mode: bool
) -> list[Guest]:
    if timeout < 0:
        raise OperatorError(f"shutdown_timeout is {timeout}. Give seconds, or 0 to power off at once.")
    guests = [_observe(connection, name) for name in dict.fromkeys(names)]
    for guest in guests:
        if not guest.active:
            guest.outcome = "missing" if guest.domain is None else "already_stopped"
        elif check_mode:
            guest.outcome = "would_stop"
    if not check_mode:
        _stop([guest for guest in guests if guest.active], timeout)
    for guest in guests:
        if undefine and guest.persistent and not guest.error:
            with _noting_errors(guest):
                if not check_mode:
                    _undefine(guest)
                guest.undefined = True
    return guests


def _observe(connection: Connection, name: str) -> Guest:
    libvirt = binding()
    look_ups = [connection.lookupByName]
    with contextlib.suppress(ValueError):
        if str(uuid.UUID(name)) == name.lower():
            look_ups.append(connection.lookupByUUIDString)
    states = {
        libvirt.VIR_DOMAIN_SHUTOFF: "stopped",
        libvirt.VIR_DOMAIN_PAUSED: "paused",
        libvirt.VIR_DOMAIN_CRASHED: "unresponsive",
        libvirt.VIR_DOMAIN_PMSUSPENDED: "unresponsive",
    }
    for look_up in look_ups:
        with ignoring("NO_DOMAIN"):
            domain = look_up(name)
            return Guest(name, domain, states.get(domain.state()[0], "running"), bool(domain.isPersistent()))
    return Guest(name, None, "missing")


def _stop(guests: list[Guest], timeout: int) -> None:
    libvirt, began = binding(), time.monotonic()

    def end(guest: Guest, outcome: str) -> None:
        guest.outcome, guest.seconds = outcome, round(time.monotonic() - began, 1)

    waiting = [guest for guest in guests if timeout and guest.state != "unresponsive"]
    next_request = began
    while waiting and time.monotonic() < began + timeout:
        if time.monotonic() >= next_request:
            for guest in waiting:
                with contextlib.suppress(libvirt.libvirtError):  # Whatever the cause, the deadline settles it.
                    _ask(guest)
            next_request = time.monotonic() + _ASK_AGAIN_SECONDS
        time.sleep(_POLL_SECONDS)
        for guest in waiting:
            with _noting_errors(guest):
                if not _is_active(guest):
                    end(guest, "graceful")
        waiting = [guest for guest in waiting if not guest.outcome]
    for guest in guests:
        if not guest.outcome:
            with _noting_errors(guest):
                end(guest, "forced" if _power_off(guest) or not timeout else "graceful")


def _ask(guest: Guest) -> None:
    libvirt = binding()
    if guest.domain.state()[0] == libvirt.VIR_DOMAIN_PAUSED:  # A paused guest cannot see the power button.
        guest.domain.resume()
    # Not through the guest agent, which may block for a minute, and so pass the deadline.
    guest.domain.shutdownFlags(libvirt.VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN)


def _is_active(guest: Guest) -> bool:
    with ignoring("NO_DOMAIN"):  # A transient guest vanishes when it stops.
        return bool(guest.domain.isActive())
    return False


def _power_off(guest: Guest) -> bool:
    """False if the guest stopped by itself at the last moment."""
    try:
        guest.domain.destroy()
    except binding().libvirtError:
        if _is_active(guest):
            raise
        return False
    return True


def _undefine(guest: Guest) -> None:
    """Forget all that libvirt itself keeps of the guest. Its disks stay."""
    libvirt = binding()
    with ignoring("NO_DOMAIN"):
        guest.domain.undefineFlags(
            libvirt.VIR_DOMAIN_UNDEFINE_MANAGED_SAVE
            | libvirt.VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA
            | libvirt.VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA
            | libvirt.VIR_DOMAIN_UNDEFINE_NVRAM
        )


@contextlib.contextmanager
def _noting_errors(guest: Guest) -> Iterator[None]:
    """One guest's trouble does not keep the others running."""
    try:
        yield
    except binding().libvirtError as error:
        guest.error, guest.outcome = str(error), guest.outcome or "failed"
