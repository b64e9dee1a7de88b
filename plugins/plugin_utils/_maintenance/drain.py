"""Empties a host through Nova, one instance at a time, and looks anew after each."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from ...module_utils._core.errors import OperatorError
from ...module_utils._openstack.states import Service, is_auto_disabled
from .._openstack.compute import Instance, RefusedError, same_host
from .drain_plan import Plan, Policy, Scene, plan
from .job import Visit

_CONFLICT = 409
_MOST_CONFLICTS = 3


def is_free(service: Service) -> bool:
    """Whether no person disabled the service."""
    return service["status"] == "enabled" or is_auto_disabled(service)


def refuse(obstacles: Iterable[str], heading: str) -> None:
    if lines := [f"- {obstacle}." for obstacle in obstacles]:
        raise OperatorError("\n".join([heading, *lines]))


class Drain:
    """timeout is how long nothing may happen."""

    def __init__(self, visit: Visit, policy: Policy, timeout: int) -> None:
        self._visit, self._policy, self._timeout = visit, policy, timeout
        self._failed: dict[str, str] = {}
        self._conflicts: list[str] = []

    def look(self) -> Scene:
        """What Nova and Placement have on the host, with the guests that libvirt had when it was last asked."""
        visit, api = self._visit, self._visit.api
        # Placement goes first: an instance has its allocation before Nova shows it on a host.
        consumers = {consumer for node in visit.nodes for consumer in api.consumers(node)}
        instances, arriving = api.instances(visit.name), []
        for other in filter(None, map(api.instance, sorted(consumers - {instance.id for instance in instances}))):
            if same_host(other.host, visit.name):
                instances.append(other)
            elif other.task or other.state == "building":
                arriving.append(other)
        migrations = api.migrations(visit.name)
        # This goes last, since it fails if the cell is down, which would have left the lists above empty.
        service = api.service(visit.name)
        return Scene(
            visit.name, instances, arriving, migrations, visit.domains, bool(service and service["state"] == "up")
        )

    def plan(self, scene: Scene) -> Plan:
        return plan(scene, self._policy, self._failed, self._visit.job.get("moved_cold", ()))

    def run(self) -> None:
        """Return once Nova and libvirt agree that nothing is left that must go."""
        visit = self._visit
        patience = visit.patience(self._timeout)
        while True:
            # libvirt is asked only at the end: while instances move, its list is out of step with Nova's.
            scene = self.look()
            steps = self.plan(dataclasses.replace(scene, domains={}))
            if not (steps.waits or steps.live or steps.cold or steps.confirm):
                visit.look()
                steps = self.plan(self.look())
            # With shutdown chosen, a failed move is no obstacle. Nothing is stopped while any other remains.
            refuse(steps.obstacles, f"{visit.name} cannot be emptied:")
            if steps.confirm or steps.live or steps.cold or (steps.stop and not steps.waits):
                self._take(steps)
                patience = visit.patience(self._timeout)
            elif steps.waits:
                patience.wait(", and ".join(steps.waits[:5]))
            else:
                return

    def _take(self, steps: Plan) -> None:
        visit = self._visit
        visit.stop_if_orphaned()
        if steps.confirm:
            self.confirm(steps.confirm[0])
        elif steps.live:
            self._move(steps.live[0], "os-migrateLive", {"host": None, "block_migration": "auto"})
        elif steps.cold:
            visit.note(moved_cold=sorted({*visit.job.get("moved_cold", ()), steps.cold[0].id}))
            self._move(steps.cold[0], "migrate", None)
        else:
            self._stop(steps.stop)

    def _move(self, instance: Instance, action: str, arguments: dict[str, str | None] | None) -> None:
        visit = self._visit
        visit.say(f"moving {instance}")
        try:
            visit.api.act(instance.id, action, arguments)
        except RefusedError as error:
            # Its owner may have just begun something else with it.
            self._conflicts.append(instance.id)
            if error.status not in (404, _CONFLICT) or self._conflicts.count(instance.id) >= _MOST_CONFLICTS:
                self._fail_unless_broken(instance, error)
            return
        moved = settled(visit, instance.id, self._timeout)
        if moved and moved.state == "error":
            raise OperatorError(
                f"{instance} is in ERROR on {moved.host} after its migration, so no other instance was moved. "
                f"{visit.api.last_failure(instance.id)}."
            )
        if moved and same_host(moved.host, visit.name):
            self._failed[instance.id] = visit.api.last_failure(instance.id)
        elif moved:
            visit.did(f"moved {instance} to {moved.host}")

    def _fail_unless_broken(self, instance: Instance, error: RefusedError) -> None:
        """Only a refusal of this instance shows that it cannot move. A fault of the API must not get it shut down."""
        if error.status not in (400, 404, _CONFLICT):
            raise error
        self._failed[instance.id] = str(error).rstrip(".")

    def confirm(self, instance: str) -> None:
        visit, patience = self._visit, self._visit.patience(self._timeout)
        found = settled(visit, instance, self._timeout)
        try:
            visit.api.act(instance, "confirmResize")
        except RefusedError:
            # Nova can confirm by itself, and may have been quicker.
            if any((item.instance, item.status) == (instance, "finished") for item in visit.api.migrations(visit.name)):
                raise
        while any(item.instance == instance for item in visit.api.migrations(visit.name)):
            patience.wait(f"the migration of {found or instance} is being confirmed")
        visit.did(f"confirmed the migration of {found or instance}")

    def _stop(self, instances: list[Instance]) -> None:
        visit = self._visit
        visit.note(stopped=sorted({*visit.job.get("stopped", ()), *(instance.id for instance in instances)}))
        for instance in instances:
            visit.api.act(instance.id, "os-stop")
        for instance in instances:
            if (found := settled(visit, instance.id, self._timeout)) and found.state != "stopped":
                raise OperatorError(f"{instance} did not shut down. {visit.api.last_failure(instance.id)}.")
            visit.did(f"shut down {instance}, which did not move: {self._failed[instance.id]}")


def settled(visit: Visit, instance: str, timeout: int) -> Instance | None:
    """The instance once Nova is doing nothing to it, or None if it was deleted."""
    patience = visit.patience(timeout)
    while (found := visit.api.instance(instance)) and found.task:
        patience.wait(f"{found} is {found.task}")
    return found
