"""Runs one step of the playbook update."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._core import OperatorError, wire
from ..module_utils._core.change import result_of
from ..module_utils._maintenance import update
from ..module_utils._run import deploy
from ..module_utils._system.upgrades import Choice
from ..plugin_utils._inputs.variables import inputs_for, plain
from ..plugin_utils._maintenance import update_report
from ..plugin_utils._roles import catalog
from ..plugin_utils._run import preload, rollout
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import show_summary
from ..plugin_utils._verify import host, report, settings

preload.for_workers()

Result = Mapping[str, object]


class ActionModule(Action):
    _VALID_ARGS = frozenset(("step",))

    def perform(self, args: Mapping[str, Any]) -> Result:
        self._inputs = inputs_for(self._templar, self.variables)
        return dict(getattr(self, f"_step_{args['step']}")())

    def _step_check(self) -> Result:
        """A host that is passed over has no roles."""
        self._choice()
        try:
            self.call(update.check)
        except AnsibleConnectionFailure as error:
            if not host.is_drained(self._inputs):
                cause, advice = " ".join(str(error).split()).rstrip("."), "Fix that, or use --limit."
                raise OperatorError(f"The host cannot be reached: {cause}. No host was updated. {advice}") from None
            Display().warning(f"{self.host}: {report.PASSED_OVER} Run update again when it is back.")
            return {"roles": []}
        return {"roles": settings.resolve(self._inputs).roles}

    def _step_order(self) -> Result:
        """The first host's settings count for the run."""
        serial = rollout.batch_sizes(self._inputs, "edpm_update_serial")
        if not serial or "0" in serial:  # To Ansible, 0 means all hosts at once.
            raise OperatorError(
                "edpm_update_serial must be a number of hosts from 1 up, a percentage, or a list of such."
            )
        hosts = [name for name, checked in self._registered("checked").items() if checked["roles"]]
        return {"hosts": hosts, "serial": serial, "reboot": self._inputs.get("edpm_update_reboot")}

    def _step_upgrade(self) -> Result:
        roles = [catalog.roles()[name] for name in settings.resolve(self._inputs).roles]
        resolved = {role.name: role.resolver.resolve(self._inputs) for role in roles}

        def render(survey: deploy.Survey) -> dict[str, deploy.Task]:
            return {role.name: role.render(resolved[role.name], survey) for role in roles}

        now = self.call(deploy.survey, list(resolved))
        names = [name for task in render(now).values() for name in task.packages]
        found = self.call(update.look, now.system, names, self._choice())
        versions = now.system.packages | {name: each.new for name, each in found.items()}
        then = dataclasses.replace(now, system=dataclasses.replace(now.system, packages=versions))
        changes = self.call(update.upgrade, now.system.family, render(then), found)
        return {**result_of(changes), "before": wire.dumps(now.status), "packages": len(found)}

    def _step_look(self) -> Result:
        upgraded = plain(self.variables["edpm_update_upgraded"])
        after = self.call(deploy.survey, [], thorough=True).status
        return {"report": update_report.of_host(wire.loads(upgraded["before"]), after, upgraded["packages"])}

    def _step_report(self) -> Result:
        show_summary(update_report.text({name: each["report"] for name, each in self._registered("looked").items()}))
        return {}

    def _choice(self) -> Choice:
        more, excluded = (self._inputs.get(f"edpm_update_{name}") for name in ("packages", "exclude_packages"))
        return Choice(more, excluded)

    def _registered(self, task: str) -> dict[str, Any]:
        hosts = plain(self.variables["ansible_play_batch"])
        return {name: plain(self.variables["hostvars"][name][f"edpm_update_{task}"]) for name in hosts}
