"""What a change to libvirt's daemons or certificates means for the guests that run."""

import time
from collections.abc import Collection

from .._core import Host, OperatorError
from .._core.timeouts import NoAnswerError
from .connection import Domain, binding, connect, ignoring

_CARRY_JOBS = frozenset(("libvirtd.service", "virtqemud.service", "virtproxyd.service"))
_STOPPED = ("NO_DOMAIN", "OPERATION_INVALID")


def any_running(host: Host) -> bool:
    """Answers without waking a daemon."""
    return bool(host.glob("/run/libvirt/qemu/*.xml"))


def await_jobs(host: Host, stopping: Collection[str], timeout: int) -> bool:
    """Stopping a daemon aborts a migration, a save or a dump, so let those finish. True if libvirt was asked."""
    if not (_CARRY_JOBS.intersection(stopping) and any_running(host)):
        return False
    deadline = time.monotonic() + timeout
    while busy := _busy_guests():
        if time.monotonic() >= deadline:
            raise OperatorError(
                f"libvirt must be restarted, which would abort the migration or save of {', '.join(busy)}. "
                f"It did not end in {timeout} seconds. Run again when it has."
            )
        time.sleep(2)
    return True


def _busy_guests() -> list[str]:
    try:
        with connect() as connection:
            guests = connection.listAllDomains(binding().VIR_CONNECT_LIST_DOMAINS_ACTIVE)
            return sorted(guest.name() for guest in guests if _is_busy(guest))
    except NoAnswerError:  # QEMU may be carrying on with a job under a frozen daemon.
        raise
    except OperatorError:  # A daemon that is down has no job to lose, and may need just this restart.
        return []


def _is_busy(guest: Domain) -> bool:
    libvirt = binding()
    try:
        with ignoring(*_STOPPED):
            return bool(guest.jobInfo()[0] != libvirt.VIR_DOMAIN_JOB_NONE)
    except libvirt.libvirtError:  # The receiving side of a migration refuses to answer.
        return True
    return False


def renew_vnc_certificates(host: Host) -> None:
    if not any_running(host):
        return
    libvirt, failures = binding(), []
    with connect() as connection:
        if connection.getLibVersion() < 10_002_000 or not hasattr(libvirt.virDomain, "graphicsReload"):
            host.warn("libvirt before 10.2 cannot renew a VNC certificate. Each guest gets it when it next starts.")
            return
        for guest in connection.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE):
            try:
                with ignoring(*_STOPPED):
                    if "<graphics type='vnc'" in guest.XMLDesc():
                        guest.graphicsReload(libvirt.VIR_DOMAIN_GRAPHICS_RELOAD_TYPE_VNC)
            except libvirt.libvirtError as error:
                # A guest from before TLS was turned on has no certificate to renew.
                if "tls is not enabled" not in str(error).lower():
                    failures.append(f"{guest.name()} ({error})")
    if failures:
        raise OperatorError(f"These guests did not take the new VNC certificate: {', '.join(failures)}. Run again.")
