"""Runs the roles' resolvers on the controller."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import OperatorError
from ..plugin_utils._resolver import host_for, resolver
from ..plugin_utils._variables import inputs_for


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS = frozenset(("roles", "role", "facts"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args, variables = self._task.args, task_vars or {}
        try:
            if "facts" not in args:
                questions = {role: resolver(role).question(self._settings(role, variables)) for role in args["roles"]}
                return {"questions": {role: asked for role, asked in questions.items() if asked is not None}}
            role, facts = args["role"], args["facts"]
            settings, host = self._settings(role, variables), host_for(role, facts)
            missing = [name for name in resolver(role).packages(settings, host) if name not in facts["packages"]]
            return {"missing_packages": missing, "wanted": resolver(role).render(settings, host)}
        except OperatorError as error:
            # A task with no_log would hide a failure's message, so the next task reports it.
            return {"error": str(error)} if self._task.no_log else {"failed": True, "msg": str(error)}

    def _settings(self, role: str, variables: dict[str, Any]) -> Any:
        inputs = inputs_for(self._templar, variables)
        settings = resolver(role).resolve(inputs)
        for warning in inputs.warnings:
            Display().warning(warning)
        return settings
