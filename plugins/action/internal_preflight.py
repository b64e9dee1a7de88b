"""Judges the inputs of all the play's hosts before any connection, and hashes them for edpm-runner."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.errors import OperatorError
from ..plugin_utils._inputs import fingerprint as _fingerprint
from ..plugin_utils._inputs import sharing as _sharing
from ..plugin_utils._inputs import typos as _typos
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import NeedsHost, look_ups, play_sees
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.preflight import Findings, Identities, execution_node, judge
from ..plugin_utils._run.rollout import rollout
from ..plugin_utils._verify import settings as edpm_verify


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS = frozenset(("roles", "plan"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._errors, self._warnings = Findings(), Findings()
        try:
            exchange = Exchange.find()
            planner = exchange if self._task.args.get("plan") else None
            roles = planner.request["roles"] if planner else self._task.args.get("roles")
            with _sharing.across_hosts():
                keywords = self._judge_all((task_vars or {})["ansible_play_hosts"], roles, planner)
            if exchange:
                exchange.note({"event": "judged", "errors": self._errors.lines(), "warnings": self._warnings.lines()})
        except OperatorError as error:
            return {"failed": True, "msg": str(error)}
        for warning in self._warnings.lines():
            Display().warning(warning)
        if errors := self._errors.lines():
            return {"failed": True, "msg": "\n".join([*errors, "No host was touched."])}
        return {"changed": False, "rollout": keywords}

    def _judge_all(self, hosts: list[str], roles: list[str] | None, planner: Exchange | None) -> dict[str, Any]:
        """Returns the rollout's keywords, which are the first host's. roles default to a host's edpm_verify_roles."""
        keywords: dict[str, Any] = {}
        identities = Identities()
        for host, variables, look_up in look_ups(self, hosts, with_facts=False):
            self._warnings.add(host, _typos.warnings(variables))
            if "edpm_override_hosts" in variables and not play_sees(self, "edpm_override_hosts"):
                self._warnings.add(host, ["edpm_override_hosts has no effect in the inventory. Give it with -e."])
            try:
                if host == hosts[0]:
                    keywords = dataclasses.asdict(rollout(inputs := Inputs(host, look_up)))
                    self._warnings.add(host, inputs.warnings)
                # Any host may be verified after a change, which is too late to learn that these are bad.
                verified = edpm_verify.resolve(Inputs(host, look_up)).roles
                judged = self._judge(host, verified if roles is None else roles, look_up)
                for inputs in judged.values():
                    identities.add(inputs)
                if planner:
                    planner.note(_plan_entry(planner.key, host, judged, look_up))
            except (OperatorError, NeedsHost) as error:
                self._errors.add(host, [str(error)])
        identities.warn_of_shared(self._warnings)
        return keywords

    def _judge(self, host: str, roles: list[str], look_up: Callable[[str], Any]) -> dict[str, Inputs]:
        judged = {}
        for role in roles:
            try:
                judged[role] = judge(host, role, look_up)
                self._warnings.add(host, judged[role].warnings)
            except OperatorError as error:
                self._errors.add(host, [str(error)])
        return judged


def _plan_entry(key: bytes, host: str, judged: dict[str, Inputs], look_up: Callable[[str], Any]) -> dict[str, Any]:
    return {
        "event": "planned",
        "host": host,
        "place": _fingerprint.place(key, look_up),
        "node": execution_node(look_up),
        "roles": {
            role: {"digests": _fingerprint.fingerprint(key, inputs.read, look_up), "unknowable": inputs.unknowable}
            for role, inputs in judged.items()
        },
    }
