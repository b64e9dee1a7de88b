"""Waits on the control plane: until a restart breaks nothing, and until nova-compute is up."""

from __future__ import annotations

import select
import time

from .._core import OperatorError, listed
from .._openstack.api import Api
from .._openstack.models import ComputeService
from .._openstack.transport import ApiError
from .._system.systemd import Systemd
from .identity import Identity
from .log import Log
from .operations import under_way

_PAUSE = 4
# A starting service may save its record once before it is ready, and its predecessor's last report may come late.
_REPORTS_OF_A_START = 2


class NotUpError(OperatorError):
    """The message is a clause that says why."""


def stop_if_cancelled(output: int = 1) -> None:
    """With pipelining no signal reaches a module whose run was ended, but the reader of its output is gone."""
    poll = select.poll()
    poll.register(output, select.POLLERR | select.POLLHUP)
    if poll.poll(0):
        raise OperatorError("The run was cancelled before nova-compute was touched.")


def until_idle(api: Api, identity: Identity, timeout: int) -> None:
    deadline = time.monotonic() + timeout
    while (service := api.service(identity.wanted.name)) and (busy := under_way(api, service, identity.compute_id())):
        stop_if_cancelled()
        if time.monotonic() >= deadline:
            raise OperatorError(
                f"Stopping nova-compute would break {listed(busy, 5)}, which did not end within {timeout} s "
                "(edpm_nova_migration_wait). nova-compute runs on as it was: run again later."
            )
        time.sleep(_PAUSE)


def until_up(
    api: Api, identity: Identity, unit_name: str, log: Log, timeout: int, *, fresh: bool
) -> tuple[ComputeService, str]:
    """Return the service's record and the unit's invocation once the service is up with its provider.

    A service stays "up" for a minute after it died, so a fresh start counts only once new reports have come.
    They are told apart by their times, which are never compared with this host's clock.
    """
    deadline, invocation, name = time.monotonic() + timeout, None, identity.wanted.name
    reports: set[str | None] = set()
    while True:
        unit = Systemd(identity.host).show([unit_name])[unit_name]
        if not unit.running or invocation not in (None, unit.invocation):
            # systemd starts it again, and an API that failed it may answer then.
            if not log.shows_outage() or time.monotonic() >= deadline:
                raise NotUpError("it exited")
            reports, invocation = set(), None
            time.sleep(_PAUSE)
            continue
        invocation = unit.invocation
        try:
            service = api.service(name)
            reports.add(service.updated_at if service else None)
            if service is None:
                lack = f"Nova's API lists no service {name}; the broker must be that of a registered cell"
            elif fresh and len(reports) <= _REPORTS_OF_A_START:
                lack = "its reports do not reach the control plane"
            elif not ((compute_id := identity.compute_id()) and api.has_inventory(compute_id)):
                lack = "Placement has no resource provider with an inventory for it"
            else:
                lack = "" if service.forced_down else service.problem or ""
        except ApiError as error:
            service, lack = None, str(error).rstrip(".")
        if fresh and log.has_fatal_error():
            raise NotUpError("it logged an error that it will not get over")
        if service and not lack:
            return service, invocation
        if time.monotonic() >= deadline:
            raise NotUpError(f"after {timeout} s (edpm_nova_start_timeout), {lack}")
        time.sleep(_PAUSE)
