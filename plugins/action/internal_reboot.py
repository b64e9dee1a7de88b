"""Runs one step of the playbook reboot."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ..plugin_utils import _reboot
from ..plugin_utils._variables import inputs_for, plain
from ..plugin_utils._visit_action import VisitAction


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

    def for_all(self, step: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        hostvars = variables["hostvars"]
        looks = {str(host): plain(hostvars[host]["edpm_reboot_looked"]) for host in variables["ansible_play_hosts"]}
        return _reboot.order(inputs_for(self._templar, variables), looks)
