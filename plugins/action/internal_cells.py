"""Resolves edpm_nova_cells for each host, and merges the hosts' settings into one call to the control host."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ..module_utils._core import OperatorError
from ..module_utils._nova_cells.plan import WantedCell
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.sharing import across_hosts
from ..plugin_utils._inputs.variables import NeedsHost, look_ups, plain
from ..plugin_utils._roles import catalog
from ..plugin_utils._roles.nova_cells import resolver
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import Resolved, warn


class ActionModule(Action):
    _requires_connection = False
    _VALID_ARGS = frozenset(("step",))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        if args["step"] == "check":
            return self._check()
        try:
            return self._resolve() if args["step"] == "resolve" else self._merge(args["step"])
        except (NeedsHost, OperatorError) as error:
            # The task has no_log, which would hide a failure's message, so a later task reports it.
            return {"error": str(error), "needs_facts": isinstance(error, NeedsHost)}

    def _resolve(self) -> Mapping[str, object]:
        gathered = bool(self.variables.get("ansible_facts", {}).get("module_setup"))
        resolved = Resolved(self._templar, self.variables, catalog.CELLS, with_facts=gathered)
        resolved.note("applying", check_mode=self._task.check_mode)
        warn(self.variables, resolved.inputs.warnings)
        return {"settings": plain(dataclasses.asdict(resolved.settings))} if resolved.settings.control else {}

    def _merge(self, step: str) -> Mapping[str, object]:
        hostvars = self.variables["hostvars"]
        batch = {str(host): _settings_in(hostvars[host]) for host in self.variables["ansible_play_batch"]}
        if not (requests := {host: settings for host, settings in batch.items() if settings}):
            return {}
        control = next(iter(requests.values())).control
        if Exchange.find() and hostvars[control].get("edpm_execution_node"):
            raise OperatorError(
                f"{control} has an edpm_execution_node, but the cell steps always connect from the controller. "
                'Set the variable to "" for the group nova_control.'
            )
        if step == "map":
            arguments = resolver.discovery(requests)
        else:
            others = [str(host) for host in self.variables["groups"]["all"] if host not in requests]
            purge = any(settings.shared["purge"] for settings in requests.values())
            with across_hosts():
                arguments = resolver.registration(requests, self._cells_of(others, purge))
        has_work = any(map(arguments.get, ("cells", "restart_command", "wait_for_hosts")))
        return {"control": control, "arguments": arguments} if has_work else {}

    def _cells_of(self, hosts: list[str], purge: bool) -> dict[str, tuple[WantedCell, ...]]:
        """The lists of the hosts outside the run. One that cannot be read is that host's trouble, unless we purge."""
        lists = {}
        for name, _variables, look_up in look_ups(self, hosts, with_facts=True):
            try:
                lists[name] = resolver.listed_by(Inputs(name, look_up))
            except OperatorError as error:
                if purge:
                    raise OperatorError(f"edpm_nova_cells_purge must know the cells of {name} too: {error}") from None
        return lists

    def _check(self) -> Mapping[str, object]:
        if not ((settings := _settings_in(self.variables)) and settings.expected):
            return {"skipped": True}
        name, mapped = settings.host_name.strip(), self.variables["edpm_nova_cells_mapped"]
        if name in mapped.get("missing_hosts", [name]):
            cause = self.variables["edpm_nova_cells_merged"].get("error") or mapped.get("msg", "")
            raise OperatorError(f"{name} is not mapped to a cell. {cause}")
        return {"changed": name.lower() in map(str.lower, mapped["mapped_hosts"])}


def _settings_in(variables: Mapping[str, Any]) -> resolver.Settings | None:
    """None for a host that does not get the role, and where there is no control host."""
    registered = variables.get("edpm_nova_cells_resolved", {}).get("settings")
    return resolver.Settings.from_registered(plain(registered)) if registered else None
