"""Runs one step of the playbook reboot."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._inputs.variables import inputs_for, plain
from ..plugin_utils._maintenance import reboot as _reboot
from ..plugin_utils._maintenance.action import VisitAction


class ActionModule(VisitAction):
    JOB = "reboot"
    STEPS = MappingProxyType(
        {
            "look": _reboot.look,
            "enlist": _reboot.enlist,
            "hold": _reboot.hold,
            "empty": _reboot.empty,
            "give_up": _reboot.give_up,
            "resume": _reboot.resume,
            "finish": _reboot.finish,
        }
    )

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        return {**result, **self._restart_host(task_vars or {})} if result.get("reboot") else result

    def _restart_host(self, variables: dict[str, Any]) -> dict[str, Any]:
        """As a task of its own it would wait for the batch's slowest host, and guests could start meanwhile."""
        task = self._task.copy()
        timeout = inputs_for(self._templar, variables).get("edpm_reboot_timeout")
        task.args = {"reboot_timeout": timeout, "msg": "edpm.compute reboots this host"}
        action = self._shared_loader_obj.action_loader.get(
            "ansible.builtin.reboot",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        Display().display(f"{variables['inventory_hostname']}: rebooting")
        outcome = action.run(task_vars=variables)
        if outcome.get("failed"):
            cause = str(outcome.get("msg")).rstrip(".")
            return {"failed": True, "msg": f"The reboot failed: {cause}. The service stays disabled. Run again."}
        return {"changed": True}

    def for_all(self, step: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        hostvars = variables["hostvars"]
        looks = {str(host): plain(hostvars[host]["edpm_reboot_looked"]) for host in variables["ansible_play_hosts"]}
        order = _reboot.order(inputs_for(self._templar, variables), looks)
        if spared := order["spared"]:
            Display().warning(
                f"This continues the forced run of {order['round']}, and leaves out the hosts that it rebooted: "
                f"{', '.join(spared)}."
            )
        return order
