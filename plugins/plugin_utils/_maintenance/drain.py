"""Empties a host through Nova, one instance at a time, and looks anew after each."""

import dataclasses

from ...module_utils._core import OperatorError
from ...module_utils._openstack.models import Instance, same_host
from ...module_utils._openstack.transport import ApiError
from .drain_plan import Plan, Policy, Snapshot, plan
from .node import Node, TimedOutError, Timer, refuse

_MOST_TRIES = 3
_LIVE = "os-migrateLive"
# Nova's default for live_migration_completion_timeout, and time to prepare a migration or to roll it back.
_SECONDS_PER_GIB, _MARGIN_SECONDS = 800, 600
_ABORTED = (
    "its live migration was aborted, as one is that does not converge. To slow a busy guest down until it does, set "
    "[libvirt] live_migration_permit_auto_converge in edpm_nova_config. Or set live_migration_permit_post_copy, with "
    "live_migration_timeout_action = force_complete"
)


class Drain:
    """The variable says for how long nothing may happen."""

    def __init__(self, node: Node, policy: Policy, variable: str) -> None:
        self._node, self._timeout = node, node.seconds(variable)
        self._policy = dataclasses.replace(policy, heeds_metadata=node.inputs.get("edpm_drain_heed_metadata"))
        self._timeout_is_given = node.inputs.given(variable)
        self._failed: dict[str, str] = {}
        self._tries: list[str] = []

    def _snapshot(self) -> Snapshot:
        """What Nova and Placement have on the host, with the guests that libvirt had when it was last asked."""
        node, api = self._node, self._node.api
        # Placement goes first: an instance has its allocation before Nova shows it on a host.
        consumers = {consumer for hypervisor in node.hypervisors for consumer in api.consumers(hypervisor)}
        instances, arriving = api.instances(node.name), []
        for other in filter(None, map(api.instance, sorted(consumers - {instance.id for instance in instances}))):
            if same_host(other.host, node.name):
                instances.append(other)
            elif other.task or other.state == "building":
                arriving.append(other)
        migrations = api.migrations(node.name)
        # This goes last, since it fails if the cell is down, which would have left the lists above empty.
        service = api.service(node.name)
        return Snapshot(node.name, instances, arriving, migrations, node.state.guests, bool(service and service.up))

    def _plan(self, snapshot: Snapshot) -> Plan:
        return plan(snapshot, self._policy, self._failed, self._node.state.job.moved_cold)

    def check(self, *, registered: bool, heading: str) -> Plan:
        """Refuse what is known to be in the way. Of a host that Nova does not have, only libvirt's guests are."""
        node = self._node
        snapshot = self._snapshot() if registered else Snapshot(node.name, guests=node.state.guests)
        if self._policy.refusal and node.reached:
            snapshot = dataclasses.replace(snapshot, instances=[*snapshot.instances, *snapshot.arriving])
        refuse((steps := self._plan(snapshot)).obstacles, f"{node.name} {heading}:")
        return steps

    def run(self) -> list[Instance]:
        """Once Nova and libvirt agree that nothing is left that must go, return those that stay at their own wish."""
        node = self._node
        timer = Timer(node, self._timeout)
        while True:
            # libvirt is asked only at the end: while instances move, its list is out of step with Nova's.
            steps = self._plan(dataclasses.replace(self._snapshot(), guests={}))
            if node.reached and not (steps.waits or steps.live or steps.cold or steps.confirm):
                node.refresh()
                steps = self._plan(self._snapshot())
            # With shutdown chosen, a failed move is no obstacle. Nothing is stopped while any other remains.
            refuse(steps.obstacles, f"{node.name} cannot be emptied:")
            if steps.confirm or steps.live or steps.cold or (steps.stop and not steps.waits):
                self._take(steps)
                timer = Timer(node, self._timeout)
            elif steps.waits:
                timer.wait(", and ".join(steps.waits[:5]))
            else:
                return steps.left

    def confirm_cold_moves(self) -> None:
        """Those of a run that ended before it could. Nova would leave them unconfirmed for ever."""
        node = self._node
        for instance in node.state.job.moved_cold:
            node.idle(instance, self._timeout)
        ours = Snapshot(node.name, migrations=node.api.migrations(node.name))
        for instance in self._plan(ours).confirm:
            self._confirm(instance)

    def start_again(self) -> None:
        """One instance that does not start keeps no other down."""
        node, timeout, started, problems = self._node, self._timeout, [], {}
        for instance in node.state.job.stopped:
            try:
                if (found := node.idle(instance, timeout)) and found.state == "stopped":
                    node.act(found, "os-start")
                    started.append(instance)
                elif found and found.state == "error":
                    problems[instance] = f"{found} is in ERROR"
            except OperatorError as error:
                problems[instance] = f"{instance}: {str(error).rstrip('.')}"
        for instance in started:
            if (found := node.idle(instance, timeout)) and found.state != "active":
                problems[instance] = f"{found}: {node.api.last_failure(instance)}"
            elif found:
                node.did(f"started {found} again")
        if node.state.job.stopped:
            node.store(stopped=sorted(problems))
        refuse(problems.values(), "These instances were shut down, and did not start. The next run tries again:")

    def _take(self, steps: Plan) -> None:
        node = self._node
        node.stop_if_orphaned()
        if steps.confirm:
            self._confirm(steps.confirm[0])
        elif steps.live:
            self._move(steps.live[0], _LIVE, {"host": None, "block_migration": "auto"})
        elif steps.cold:
            self._move_cold(steps.cold[0])
        else:
            self._stop(steps.stop)

    def _move_cold(self, instance: Instance) -> None:
        node = self._node
        # It may have arrived, or been given a volume, since libvirt was last asked.
        node.refresh()
        guests = {uuid: guest for uuid, guest in node.state.guests.items() if uuid == instance.id}
        refuse(self._plan(Snapshot(node.name, [instance], guests=guests)).obstacles, f"{node.name} cannot be emptied:")
        node.store(moved_cold=sorted({*node.state.job.moved_cold, instance.id}))
        self._move(instance, "migrate", None)

    def _move(self, instance: Instance, action: str, arguments: dict[str, str | None] | None) -> None:
        node = self._node
        node.say(f"moving {instance}")
        try:
            accepted = node.act(instance, action, arguments)
        except ApiError as error:
            # Only a refusal of this instance shows that it cannot move. A fault of the API must not get it shut down.
            if error.status not in (400, 404, 409):
                raise
            self._fail(instance, str(error).rstrip("."), certain=error.status == 400)
            return
        moved = self._await_live(instance) if action == _LIVE else node.idle(instance.id, self._timeout)
        if moved and moved.state == "error":
            raise OperatorError(
                f"{instance} is in ERROR on {moved.host} after its migration, so no other instance was moved. "
                f"{node.api.last_failure(instance.id)}."
            )
        if moved and same_host(moved.host, node.name):
            aborted = action == _LIVE and self._was_aborted(instance)
            why = _ABORTED if aborted else node.api.last_failure(instance.id)
            self._fail(instance, why, certain=accepted or aborted)
        elif moved:
            node.did(f"moved {instance} to {moved.host}")

    def _await_live(self, instance: Instance) -> Instance | None:
        """Unless the operator has set a timeout, Nova's own comes first."""
        node = self._node
        novas = 0 if self._timeout_is_given else round(instance.gib * _SECONDS_PER_GIB) + _MARGIN_SECONDS
        try:
            return node.idle(instance.id, timeout := max(self._timeout, novas))
        except TimedOutError:
            if not ((migration := node.api.last_migration(instance.id)) and migration.kind == "live-migration"):
                raise
        node.say(f"aborting the live migration of {instance}, which has not ended in {timeout} s")
        node.api.abort(migration)
        return node.idle(instance.id, _MARGIN_SECONDS)

    def _was_aborted(self, instance: Instance) -> bool:
        """Nova ends the instance's task before it has rolled the migration back."""
        timer = Timer(self._node, _MARGIN_SECONDS)
        while (last := self._node.api.last_migration(instance.id)) and last.in_flight and not last.abandoned:
            timer.wait(f"the migration of {instance} is {last.status}")
        return bool(last and last.status == "cancelled")

    def _fail(self, instance: Instance, why: str, *, certain: bool) -> None:
        """Unless it is certain, its owner may just have begun something else with it, so it is tried again."""
        self._tries.append(instance.id)
        if certain or self._tries.count(instance.id) >= _MOST_TRIES:
            self._failed[instance.id] = why

    def _confirm(self, instance: str) -> None:
        node, timer = self._node, Timer(self._node, self._timeout)
        found = node.idle(instance, self._timeout)
        try:
            if found:
                node.act(found, "confirmResize")
        except ApiError:
            # Nova can confirm by itself, and may have been quicker.
            if any((item.instance, item.status) == (instance, "finished") for item in node.api.migrations(node.name)):
                raise
        while any(item.instance == instance for item in node.api.migrations(node.name)):
            timer.wait(f"the migration of {found or instance} is being confirmed")
        node.did(f"confirmed the migration of {found or instance}")

    def _stop(self, instances: list[Instance]) -> None:
        node = self._node
        node.store(stopped=sorted({*node.state.job.stopped, *(instance.id for instance in instances)}))
        for instance in instances:
            node.act(instance, "os-stop")
        for instance in instances:
            if (found := node.idle(instance.id, self._timeout)) and found.state != "stopped":
                raise OperatorError(f"{instance} did not shut down. {node.api.last_failure(instance.id)}.")
            why = f"which did not move: {self._failed[instance.id]}" if instance.id in self._failed else "as it asks"
            node.did(f"shut down {instance}, {why}")
