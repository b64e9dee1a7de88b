"""Runs the roles' resolvers on the controller."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import OperatorError
from ..plugin_utils._inputs.variables import NeedsHost
from ..plugin_utils._roles.catalog import host_for, preload, resolver
from ..plugin_utils._run.settings import settings_for, warn

preload()


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS = frozenset(("roles", "role", "facts", "gathered"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args, variables = self._task.args, task_vars or {}
        try:
            if "facts" in args:
                return self._render(args["role"], args["facts"], variables)
            return self._questions(args["roles"], variables)
        except NeedsHost as need:
            return {"needs_facts": str(need)}
        except OperatorError as error:
            # A task with no_log would hide a failure's message, so the next task reports it.
            return {"error": str(error)} if self._task.no_log else {"failed": True, "msg": str(error)}

    def _questions(self, roles: list[str], variables: dict[str, Any]) -> dict[str, Any]:
        questions = {}
        for role in roles:
            settings, warnings = settings_for(self, role, variables, with_facts=self._task.args.get("gathered", False))
            questions[role] = resolver(role).question(settings)
            warn(variables, warnings)
        return {"questions": {role: asked for role, asked in questions.items() if asked is not None}}

    def _render(self, role: str, facts: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        settings, _warnings = settings_for(self, role, variables, applying=True)
        host = host_for(role, facts)
        missing = [name for name in resolver(role).packages(settings, host) if name not in facts["packages"]]
        return {"missing_packages": missing, "wanted": resolver(role).render(settings, host)}
