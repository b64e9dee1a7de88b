"""Tells edpm-runner how far a host has come in a playbook, and what was found on it."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import OperatorError
from ..plugin_utils._inputs.variables import plain
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.settings import runs_all_tasks

_FIELDS = ("kind", "role", "problem", "advice")


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(("step", "roles", "findings"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        host, step = str(variables["inventory_hostname"]), self._task.args["step"]
        roles = plain(self._task.args.get("roles", []))
        try:
            exchange = Exchange.find()
            if step == "reach":
                due = exchange.roles_due(host) if exchange else roles
                return self._reach([role for role in roles if role in due], len(variables["ansible_play_hosts_all"]))
            if exchange and not (step == "forget" and self._task.check_mode):
                given = plain(self._task.args.get("findings", []))
                findings = [{field: str(finding.get(field) or "") for field in _FIELDS} for finding in given]
                exchange.note({"event": step, "host": host, "whole": runs_all_tasks(variables), "findings": findings})
        except OperatorError as error:
            return {"failed": True, "msg": str(error)}
        return {"changed": False}

    def _reach(self, roles: list[str], fleet: int) -> dict[str, Any]:
        """Connect, so that the canary is picked among hosts that answer. Cell steps do not need the host."""
        if fleet > 1 and roles != ["edpm_nova_cells"]:
            self._low_level_execute_command("true", sudoable=False)
        return {"changed": False, "roles": roles}
