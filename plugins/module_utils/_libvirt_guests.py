"""What a change to libvirt's daemons or certificates means for the guests that run."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Any

from ._errors import OperatorError
from ._libvirt_connection import binding, connect


def _any_running() -> bool:
    """Answers without waking a daemon."""
    return any(Path("/run/libvirt/qemu").glob("*.xml"))


def await_jobs(timeout: int) -> None:
    """A daemon's restart aborts a migration, a save or a dump, so let those finish first."""
    deadline = time.monotonic() + timeout
    while _any_running() and (busy := _busy_guests()):
        if time.monotonic() >= deadline:
            raise OperatorError(
                f"libvirt must be restarted, which would abort the migration or save of {', '.join(busy)}. "
                "Run again when that has ended, or raise edpm_libvirt_job_timeout."
            )
        time.sleep(2)


def _busy_guests() -> list[str]:
    libvirt, busy = binding(), []
    # A daemon that does not answer has no job to lose, and may need just this restart.
    with contextlib.suppress(OperatorError), connect() as connection:
        for guest in connection.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE):
            with contextlib.suppress(libvirt.libvirtError):  # It may have stopped meanwhile.
                # jobInfo() refuses to answer on the receiving side of a migration.
                incoming = guest.state() == [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_MIGRATION]
                if incoming or guest.jobInfo()[0] != libvirt.VIR_DOMAIN_JOB_NONE:
                    busy.append(guest.name())
    return sorted(busy)


def renew_vnc_certificates(module: Any) -> None:
    if not _any_running():
        return
    libvirt, failures = binding(), []
    with connect() as connection:
        if connection.getLibVersion() < 10_002_000 or not hasattr(libvirt.virDomain, "graphicsReload"):
            module.warn("libvirt before 10.2 cannot renew a VNC certificate. Each guest gets it when it next starts.")
            return
        for guest in connection.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE):
            try:
                if "<graphics type='vnc'" in guest.XMLDesc():
                    guest.graphicsReload(libvirt.VIR_DOMAIN_GRAPHICS_RELOAD_TYPE_VNC)
            except libvirt.libvirtError as error:
                # A guest from before TLS was turned on has no certificate to renew.
                stopped = error.get_error_code() in (libvirt.VIR_ERR_NO_DOMAIN, libvirt.VIR_ERR_OPERATION_INVALID)
                if not stopped and "tls is not enabled" not in str(error).lower():
                    failures.append(f"{guest.name()} ({error})")
    if failures:
        raise OperatorError(f"These guests did not take the new VNC certificate: {', '.join(failures)}. Run again.")
