"""Applies a role's plan to a host, or one step of it."""

from collections.abc import Mapping
from typing import Any

from ..module_utils._core.change import result_of
from ..module_utils._run import deploy
from ..plugin_utils._run import surveys
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import Resolved


class ActionModule(Action):
    _VALID_ARGS = frozenset(("role", "step"))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        resolved = Resolved(self._templar, self.variables, args["role"])
        resolved.note("applying", check_mode=self._task.check_mode)
        task, surveyed = resolved.render(), list(surveys.latest(self.host).roles)
        if args.get("step") != "packages":
            applied = self.call(deploy.apply, args["role"], task.wanted, args.get("step"), surveyed)
        elif task.missing_packages:
            applied = self.call(deploy.install, task.missing_packages, surveyed)
        else:
            return {}
        if applied.survey:
            surveys.store(self.host, applied.survey)
        return {**result_of(applied.changes), **applied.result}
