"""Tells edpm-runner how far a host has come in a playbook."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..plugin_utils._inputs.variables import inputs_for
from ..plugin_utils._roles import catalog
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import note_progress, runs_all_tasks


class ActionModule(Action):
    _VALID_ARGS = frozenset(("step", "roles"))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        if (step := args["step"]) == "reach":
            return {"roles": self._reach(catalog.of_playbook(args["roles"]), Exchange.find())}
        if not (step == "forget" and self._task.check_mode):
            note_progress(self.host, step, self.variables)
        return {}

    def _reach(self, roles: Sequence[str], exchange: Exchange | None) -> list[str]:
        """Returns the roles that are due. It connects, so that the canary is picked among hosts that answer."""
        if exchange:
            due = exchange.roles_due(self.host)
        else:
            due = catalog.of_host(roles, inputs_for(self._templar, self.variables))
        chosen = [name for name in roles if name in due and self._tags_choose(catalog.roles()[name])]
        if len(self.variables["ansible_play_hosts_all"]) > 1 and chosen != [catalog.CELLS]:
            self._low_level_execute_command("true", sudoable=False)
        return chosen

    def _tags_choose(self, role: catalog.Role) -> bool:
        """Whether Ansible would run a task in this one's place that had the role's tags."""
        if runs_all_tasks(self.variables) and "never" not in self._task.tags:
            return True
        task = self._task.copy()
        task.tags = [role.playbook, role.name, *(tag for tag in self._task.tags if tag != "always")]
        only, skip = (set(self.variables[name]) for name in ("ansible_run_tags", "ansible_skip_tags"))
        return bool(task.evaluate_tags(only, skip, self.variables))
