"""Runs one step of the playbook drain, undrain, reboot or scale_in."""

from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._core import Host, OperatorError, wire
from ..plugin_utils._inputs.variables import inputs_for, plain
from ..plugin_utils._maintenance import drain_steps, reboot, reboot_order, room, scale_in
from ..plugin_utils._maintenance.node import Node, UnreachableError
from ..plugin_utils._openstack import sdk
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import show_summary, warn

P = ParamSpec("P")
R = TypeVar("R")

_PLAYBOOKS = {"drain": drain_steps, "reboot": reboot, "scale_in": scale_in}


class ActionModule(Action):
    _VALID_ARGS = frozenset(("step", "node"))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        self._inputs = inputs_for(self._templar, self.variables)
        playbook, step = args["step"].split(".")
        self._playbook = playbook
        if for_all_hosts := {"order": self._order, "names": self._check_names, "room": self._room}.get(step):
            return for_all_hosts()
        node = Node(playbook, self._inputs, self.call, check_mode=self._task.check_mode)
        if "node" in args:
            node.loads(args["node"])
        try:
            result = getattr(_PLAYBOOKS[playbook], step)(node) or {}
        except OperatorError as error:
            return {
                "failed": True,
                "changed": error.changed or bool(node.done),
                "msg": str(error),
                "changes": node.done,
            }
        result = {"changed": bool(node.done), "changes": node.done, "node": node.dumps(), **result}
        return {**result, **self._reboot()} if result.get("reboot") else result

    def call(self, function: Callable[Concatenate[Host, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return super().call(function, *args, **kwargs)
        except AnsibleConnectionFailure as error:
            raise UnreachableError(f"The host cannot be reached: {' '.join(str(error).split()).rstrip('.')}.") from None

    def _order(self) -> Mapping[str, object]:
        hostvars, hosts = self.variables["hostvars"], plain(self.variables["ansible_play_hosts"])
        checked = {host: plain(hostvars[host]["edpm_reboot_checked"]) for host in hosts}
        needs = {host: (each["strategy"], wire.loads(each["need"])) for host, each in checked.items() if "need" in each}
        order = reboot_order.order(self._inputs, needs)
        order.reasons |= dict.fromkeys(checked.keys() - needs.keys(), "It is drained, and cannot be reached.")
        if order.spared:
            Display().warning(
                f"This continues the forced run of {order.round}, and leaves out the hosts that it rebooted: "
                f"{', '.join(order.spared)}."
            )
        return vars(order)

    def _check_names(self) -> Mapping[str, object]:
        warn(self.variables)
        # A value in the inventory is nobody's choice for this run.
        override = self._task.get_variable_manager().extra_vars.get("edpm_override_hosts")
        patterns, groups = plain([self.variables.get("ansible_limit"), override]), self.variables["groups"]
        chosen = plain(self.variables["ansible_play_hosts_all"])
        scale_in.check_named(chosen, patterns, set(groups["all"]), groups, self._playbook)
        return {}

    def _room(self) -> Mapping[str, object]:
        hostvars, hosts = self.variables["hostvars"], plain(self.variables["ansible_play_hosts"])
        checked = {host: plain(hostvars[host]["edpm_drain_checked"]) for host in hosts}
        sources = {host: room.Source(each["name"], each["zone"], each["moving"]) for host, each in checked.items()}
        api = sdk.connect(self._inputs.get("edpm_cloud") or "")
        if lines := [f"{host}: {verdict}." for host, verdict in room.verdicts(api, sources)]:
            show_summary("\n".join(lines))
        return {}

    def _reboot(self) -> Mapping[str, object]:
        """As a task of its own it would wait for the batch's slowest host, and guests could start meanwhile."""
        task = self._task.copy()
        task.args = {"reboot_timeout": self._inputs.get("edpm_reboot_timeout"), "msg": "edpm.compute reboots this host"}
        action = self._shared_loader_obj.action_loader.get(
            "ansible.builtin.reboot",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        Display().display(f"{self.host}: rebooting")
        outcome = action.run(task_vars=self.variables)
        if outcome.get("failed"):
            cause = str(outcome.get("msg")).rstrip(".")
            return {"failed": True, "msg": f"The reboot failed: {cause}. The service stays disabled. Run again."}
        return {"changed": True}
