"""Runs one step of the playbook scale_in."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ..plugin_utils._inputs.variables import plain
from ..plugin_utils._maintenance import scale_in as _scale_in
from ..plugin_utils._maintenance.action import VisitAction
from ..plugin_utils._run.settings import warn


class ActionModule(VisitAction):
    JOB = "scale_in"
    STEPS = MappingProxyType(
        {
            "check": _scale_in.check,
            "hold": _scale_in.hold,
            "empty": _scale_in.empty,
            "remove": _scale_in.remove,
            "wipe": _scale_in.wipe,
        }
    )

    def for_all(self, step: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        warn(variables)
        # A value in the inventory is nobody's choice for this run.
        override = self._task.get_variable_manager().extra_vars.get("edpm_override_hosts")
        patterns = plain([variables.get("ansible_limit"), override])
        groups = variables["groups"]
        _scale_in.check_named(plain(variables["ansible_play_hosts_all"]), patterns, set(groups["all"]), groups)
        return {}
