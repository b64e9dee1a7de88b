"""Waits on the control plane: for migrations to end, and for nova-compute to come up."""

from __future__ import annotations

import select
import time
from typing import Any

from .._core.errors import OperatorError
from .._openstack.client import Cloud, CloudError
from .._openstack.states import Service
from . import registration as standing
from . import unit as _nova_unit
from .identity import Identity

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


def await_migrations(cloud: Cloud, host: str, timeout: int) -> None:
    deadline = time.monotonic() + timeout
    while moving := standing.migrations_in_flight(cloud, host):
        stop_if_cancelled()
        if time.monotonic() >= deadline:
            raise OperatorError(
                f"Stopping nova-compute would break the migration of {', '.join(moving)}, which did not end within "
                f"{timeout} s (edpm_nova_migration_wait). nova-compute runs on as it was, and the change stays owed: "
                "run again later."
            )
        time.sleep(_PAUSE)


def await_up(
    module: Any, cloud: Cloud, identity: Identity, unit: str, log: _nova_unit.Log, timeout: int, *, fresh: bool
) -> tuple[Service, str]:
    """Return the service's record and the unit's invocation once the service is up with its provider.

    A service stays "up" for a minute after it died, so a fresh start counts only once new reports have come.
    They are told apart by their times, which are never compared with this host's clock.
    """
    deadline, invocation = time.monotonic() + timeout, None
    reports: set[str | None] = set()
    while True:
        status = _nova_unit.observe(module, [unit])[unit]
        if not status.running or invocation not in (None, status.invocation):
            raise NotUpError("it exited")
        invocation = status.invocation
        try:
            service = standing.service_of(cloud, identity.host)
            reports.add(service["updated_at"] if service else None)
            if service is None:
                lack = f"Nova's API lists no service {identity.host}; the broker must be that of a registered cell"
            elif fresh and len(reports) <= _REPORTS_OF_A_START:
                lack = "its reports do not reach the control plane"
            elif not standing.has_provider(cloud, identity.compute_id()):
                lack = "Placement has no resource provider with an inventory for it"
            else:
                lack = "" if service["forced_down"] else standing.ailment(service) or ""
        except CloudError as error:
            service, lack = None, str(error).rstrip(".")
        if fresh and log.is_hopeless():
            raise NotUpError("it logged an error that it will not get over")
        if service and not lack:
            return service, invocation
        if time.monotonic() >= deadline:
            raise NotUpError(f"after {timeout} s (edpm_nova_start_timeout), {lack}")
        time.sleep(_PAUSE)
