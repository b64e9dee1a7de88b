"""Finds the roles that have work to do on a host, in two round trips however many roles there are."""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..module_utils._core import OperatorError
from ..module_utils._core.change import result_of
from ..module_utils._run import deploy
from ..plugin_utils._inputs.variables import NeedsHost, inputs_for
from ..plugin_utils._roles import catalog
from ..plugin_utils._run import preload, surveys
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import Resolved, in_rollout, note_progress, show_summary, warn
from ..plugin_utils._verify.host import plan_canary

preload.for_workers()

_NOTHING_PENDING: Mapping[str, Sequence[str]] = {"pending": [], "order": []}


class ActionModule(Action):
    _VALID_ARGS = frozenset(("roles", "with_facts"))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        names = [name for name in args["roles"] if name != catalog.CELLS]
        batches = self.variables["edpm_common_batches"] if "edpm_common_in_batch" in self.variables else {}
        canary = bool(names) and self.host in batches.get("canaries", ())
        try:
            roles = self._resolve(names, with_facts=args.get("with_facts", False))
        except NeedsHost:
            return {"needs_facts": True}
        result = {**(self._plan(roles, canary=canary) if roles else _NOTHING_PENDING), "canary": canary}
        may_end = batches.get("end_early") and not (result["pending"] or canary)
        if may_end and not (catalog.CELLS in args["roles"] and self._unmapped()):
            note_progress(self.host, "complete", self.variables)
            result["complete"] = True
        return result

    def _unmapped(self) -> bool:
        """Unless the dry run in playbooks/tasks/register_cells.yml has found that it need not map the host."""
        name = self.variables["edpm_nova_cells_resolved"].get("settings", {}).get("host_name", "").strip()
        found = self.variables["edpm_nova_cells_mapped"]
        return bool(name) and ("mapped_hosts" not in found or name in found["mapped_hosts"])

    def _resolve(self, names: Sequence[str], *, with_facts: bool) -> dict[str, Resolved]:
        roles = {name: Resolved(self._templar, self.variables, name, with_facts=with_facts) for name in names}
        warn(self.variables, [warning for role in roles.values() for warning in role.inputs.warnings])
        for resolved in roles.values():
            resolved.note("reading", check_mode=self._task.check_mode)
            if (with_facts or not in_rollout(self.variables)) and (lines := resolved.role.summary(resolved.settings)):
                show_summary("\n".join(lines))
        return roles

    def _plan(self, roles: Mapping[str, Resolved], *, canary: bool) -> Mapping[str, object]:
        survey = surveys.store(self.host, self.call(deploy.survey, list(roles)))
        tasks = {name: resolved.role.render(resolved.settings, survey) for name, resolved in roles.items()}
        findings, state = None, self._compare_state(survey.state)
        try:
            if canary:
                plan, findings = plan_canary(self, inputs_for(self._templar, self.variables), tasks, state)
            else:
                plan = self.call(deploy.plan, tasks, state)
        except OperatorError:
            self._done_with(roles, but=())
            raise
        self._done_with(roles, but=list(plan.pending))
        facts = {f"{role}_result": result for role, result in plan.results.items()}
        common = {**_NOTHING_PENDING, "ansible_facts": facts}
        if findings is not None:
            return {**common, "findings": findings}
        if not self._task.check_mode:
            return {**common, "pending": list(plan.pending), "order": list(catalog.roles()) if plan.pending else []}
        result = result_of([change for changes in plan.pending.values() for change in changes])
        return {**common, **result, "_ansible_verbose_always": result["changed"]}

    def _compare_state(self, last: Mapping[str, str]) -> Mapping[str, str]:
        """Returns this run's state directory. The one that last deployed the host may have changed any role there."""
        exchange = Exchange.find()
        own: Mapping[str, str] = exchange.request.get("state", {}) if exchange else {}
        if exchange and own and last.get("id", own["id"]) != own["id"]:
            exchange.note({"event": "other_state", "host": self.host, "whole": True})
            Display().warning(
                f"The host was last deployed with another state directory, {last.get('name')}. Each one skips what "
                "the other has changed. Share one: see docs/runner.md."
            )
        return own

    def _done_with(self, roles: Mapping[str, Resolved], *, but: Sequence[str]) -> None:
        """The plan was the whole run of these roles: they are converged, or the host has failed."""
        for name, resolved in roles.items():
            if name not in but:
                resolved.note("applying", check_mode=self._task.check_mode)
