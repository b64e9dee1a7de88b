"""Resolves edpm_nova_cells for each host, and merges the hosts' requests into one call to the control host."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import OperatorError
from ..module_utils._nova_cells.plan import Wanted
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.sharing import across_hosts
from ..plugin_utils._inputs.variables import NeedsHost, look_ups, plain
from ..plugin_utils._roles.nova_cells import resolver as role
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.settings import Resolved, warn

_REGISTERED = "edpm_nova_cells_resolved"


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS = frozenset(("step",))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        step, variables = self._task.args["step"], task_vars or {}
        try:
            return self._resolve(variables) if step == "resolve" else self._merge(step, variables)
        except NeedsHost as need:
            return {"needs_facts": str(need)}
        except OperatorError as error:
            # The task has no_log, which would hide a failure's message, so the next task reports it.
            return {"error": str(error)}

    def _resolve(self, variables: dict[str, Any]) -> dict[str, Any]:
        gathered = bool(variables.get("ansible_facts", {}).get("module_setup"))
        resolved = Resolved(self._templar, variables, "edpm_nova_cells", with_facts=gathered)
        resolved.note("applying", check_mode=self._task.check_mode)
        warn(variables, resolved.inputs.warnings)
        return {"request": role.request(resolved.settings)}

    def _merge(self, step: str, variables: dict[str, Any]) -> dict[str, Any]:
        hostvars = variables["hostvars"]
        requests = {}
        for host in variables["ansible_play_batch"]:
            if request := hostvars[host].get(_REGISTERED, {}).get("request"):
                requests[str(host)] = plain(request)
        for control in {request["control"] for request in requests.values()} - {None}:
            if Exchange.find() and hostvars[control].get("edpm_execution_node"):
                raise OperatorError(
                    f"{control} has an edpm_execution_node, but the cell steps always connect from the controller. "
                    'Set the variable to "" for the group nova_control.'
                )
        if step == "map":
            return {"arguments": role.discovery(requests)}
        others = [str(host) for host in variables["groups"]["all"] if host not in requests]
        purge = any(request["shared"]["purge"] for request in requests.values())
        with across_hosts():
            return {"arguments": role.registration(requests, self._cells_of(others, purge))}

    def _cells_of(self, hosts: list[str], purge: bool) -> dict[str, tuple[Wanted, ...]]:
        """The lists of the hosts outside the run. One that cannot be read is that host's trouble, unless we purge."""
        lists = {}
        for name, _variables, look_up in look_ups(self, hosts, with_facts=True):
            try:
                lists[name] = role.listed_by(Inputs(name, look_up))
            except OperatorError as error:
                if purge:
                    raise OperatorError(f"edpm_nova_cells_purge must know the cells of {name} too: {error}") from None
        return lists
