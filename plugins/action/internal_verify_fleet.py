"""The steps of edpm_verify that run once, on the controller, over what each host has registered."""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.inventory.manager import order_patterns, split_host_pattern
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.errors import OperatorError
from ..module_utils._core.finding import Finding
from ..plugin_utils._inputs import spec as _spec
from ..plugin_utils._inputs.variables import inputs_for, plain, play_sees
from ..plugin_utils._run import rollout as _rollout
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.settings import runs_all_tasks, warn
from ..plugin_utils._verify import cloud as _verify_cloud
from ..plugin_utils._verify import compare as _verify_compare
from ..plugin_utils._verify import report as _verify_report
from ..plugin_utils._verify import routes as _verify_routes
from ..plugin_utils._verify import settings as edpm_verify

_FIELDS = ("findings", "traits", "ignored", "failed", "unreachable", "msg")
_HOSTS = "edpm_override_hosts"


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS = frozenset(("step",))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._variables = task_vars or {}
        self._inputs = inputs_for(self._templar, self._variables)
        steps = {"begin": self._begin, "pair": self._pair, "report": self._report, "canaries": self._canaries}
        try:
            return {"changed": False, **steps[self._task.args["step"]]()}
        except OperatorError as error:
            # A task with no_log would hide a failure's message, so the next task reports it.
            return {"error": str(error)} if self._task.no_log else {"failed": True, "msg": str(error)}

    def _canaries(self) -> dict[str, Any]:
        serial = plain(self._variables["edpm_common_preflight"]["rollout"]["serial"])
        pattern = order_patterns(split_host_pattern(self._pattern()))
        # Check mode and tags leave a host short of its inputs on purpose.
        if self._task.check_mode or not runs_all_tasks(self._variables) or not self._inputs.get("edpm_verify_canary"):
            return {"hosts": [], "serial": serial, "pattern": pattern}
        exchange, roles = Exchange.find(), plain(self._variables["edpm_common_playbook_roles"])
        due = {
            host: set(exchange.roles_due(host) if exchange else roles) - {"edpm_nova_cells"}
            for host in plain(self._variables["ansible_play_hosts"])
        }
        hosts, serial = _rollout.canaries(serial, due)
        # One batch takes all hosts here, but edpm-runner has other execution nodes wait for it.
        if not hosts and self._variables.get("edpm_common_others_follow"):
            hosts = list(due)
        ahead = [] if hosts == list(due)[: len(hosts)] else hosts
        return {"hosts": hosts, "serial": serial, "pattern": [*ahead, *pattern]}

    def _pattern(self) -> Any:
        """The one that chose this play's hosts. A value in the inventory did not, and must not choose the next's."""
        return self._inputs.get(_HOSTS) if play_sees(self, _HOSTS) else _spec.options()[_HOSTS]["default"]

    def _begin(self) -> dict[str, Any]:
        warn(self._variables)
        edpm_verify.resolve(self._inputs)
        if path := self._file():
            _verify_report.check_place(path)
        return {"key": secrets.token_hex(32)}

    def _pair(self) -> dict[str, Any]:
        traits = {name: inspected.get("traits", {}) for name, (inspected,) in self._registered("inspected").items()}
        groups = map(_verify_routes.probes, _verify_compare.groups(traits))
        return {"probes": {name: probes for group in groups for name, probes in group.items()}}

    def _report(self) -> dict[str, Any]:
        results = self._registered("inspected", "probed")
        findings = {name: [*_findings(inspected), *_findings(probed)] for name, (inspected, probed) in results.items()}
        traits = {name: inspected.get("traits", {}) for name, (inspected, _probed) in results.items()}
        groups = _verify_compare.groups(traits)
        services = {name: each["service"] for name, each in traits.items() if "service" in each}
        for found in (_verify_cloud.check(services), *map(_verify_compare.compare, groups)):
            for name, finding in found:
                findings[name].append(finding)
        for name, (inspected, _probed) in results.items():
            findings[name] = [each for each in findings[name] if each.kind not in inspected.get("ignored", ())]
        compared = {name: len(group) - 1 for group in groups for name in group}
        report = _verify_report.build(findings, compared, plain(self._variables["edpm_verify_paired"]["probes"]))
        Display().display(_verify_report.table(report))
        if path := self._file():
            _verify_report.write(path, report)
        return {"report": report}

    def _file(self) -> Path | None:
        name = self._inputs.get("edpm_verify_report")
        return Path(os.path.realpath(name)) if name else None

    def _registered(self, *steps: str) -> dict[str, list[dict[str, Any]]]:
        found = {}
        for name in self._variables["ansible_play_batch"]:
            variables = self._variables["hostvars"][name]
            results = (variables.get(f"edpm_verify_{step}", {}) for step in steps)
            found[str(name)] = [{key: plain(each[key]) for key in _FIELDS if key in each} for each in results]
        return found


def _findings(result: Mapping[str, Any]) -> list[Finding]:
    cause = " ".join(str(result.get("msg", "")).split()).removeprefix("Task failed: ").rstrip(".")
    if result.get("unreachable"):
        advice = "See that it is up, and that Ansible can log in. Remove a dead host with the playbook scale_in."
        return [Finding("unreachable", "", f"The host cannot be reached: {cause}.", advice)]
    if result.get("failed"):
        return [Finding("broken", "", f"The host could not be checked: {cause}.", "Mend that, and verify again.")]
    return [Finding(**finding) for finding in result.get("findings", ())]
