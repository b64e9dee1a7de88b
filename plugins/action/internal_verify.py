"""Runs one step of edpm_verify, for one host or once for all."""

import contextlib
import os
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._core import OperatorError, wire
from ..module_utils._run.deploy import Survey
from ..module_utils._verify import peers
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import NeedsHost, inputs_for, look_up_in, plain
from ..plugin_utils._roles import catalog
from ..plugin_utils._run import preload, surveys
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import note_status, runs_all_tasks, show_summary, warn
from ..plugin_utils._verify import fleet, host, report, settings
from ..plugin_utils._verify.member import Member

preload.for_workers()

Result = Mapping[str, object]

# More than a role has checks, so that Ansible's timeout ends only a host that has itself stopped answering.
_CHECKS_OF_A_ROLE = 5
# Set where this Ansible has only one execution node's hosts, or the controller's.
_PART = "edpm_common_part"


class ActionModule(Action):
    _VALID_ARGS = frozenset(("step", "key", "probes", "findings"))

    def perform(self, args: Mapping[str, Any]) -> Result:
        self._inputs = inputs_for(self._templar, self.variables)
        step = getattr(self, f"_step_{args['step']}")
        return dict(step(**{name: value for name, value in args.items() if name != "step"}))

    def _step_begin(self) -> Result:
        try:
            warn(self.variables)
            settings.resolve(self._inputs)
            if path := self._report_file():
                report.check_writable(path)
        except OperatorError as error:
            # The task has no_log, which would hide a failure's message, so the next task reports it.
            return {"error": str(error)}
        return {"key": secrets.token_hex(32)}

    def _step_prepare(self) -> Result:
        """Bad input is left for the next step to report."""
        inputs, timeout = Inputs(self.host, look_up_in(self._templar, self.variables, with_facts=False)), 0
        try:
            with contextlib.suppress(OperatorError):
                own = settings.resolve(inputs)
                timeout = own.timeout * _CHECKS_OF_A_ROLE * max(len(own.roles), 3)
                if "edpm_nova" in own.roles:
                    inputs.get("edpm_cloud")
                for role in own.roles:
                    with contextlib.suppress(OperatorError):
                        catalog.roles()[role].resolver.resolve(inputs)
        except NeedsHost:
            return {"needs_facts": True, "timeout": timeout}
        return {"needs_facts": False, "timeout": timeout}

    def _step_inspect(self, key: str) -> Result:
        try:
            return {"member": host.check(self, self._inputs, key).dumps()}
        except AnsibleConnectionFailure:
            if not host.is_drained(self._inputs):
                raise
        Display().warning(f"{self.host}: {report.PASSED_OVER}")
        note_status(self.host, drained=True)
        return {"member": Member(passed_over=True).dumps()}

    def _step_alone(self, survey: Survey | None = None) -> Result:
        member = host.check(self, self._inputs, "", survey)
        return self._step_conclude(host.fatal(self.host, member.findings, member.ignored))

    def _step_canary(self) -> Result:
        found = plain(self.variables["edpm_common_plan"].get("findings"))
        return self._step_alone(surveys.latest(self.host)) if found is None else self._step_conclude(found)

    def _step_pair(self) -> Result:
        probes = fleet.probes(fleet.members(self._registered("inspected")))
        return {"probes": {name: wire.dumps(each) for name, each in probes.items()}}

    def _step_probe(self, probes: str) -> Result:
        findings = self.call(peers.try_all, wire.loads(probes), settings.resolve(self._inputs).timeout)
        return {"findings": wire.dumps(findings)}

    def _step_report(self) -> Result:
        built = fleet.build_report(fleet.members(self._registered("inspected")), self._registered("probed"))
        Display().display(report.table(built))
        if (exchange := Exchange.find()) and _PART in self.variables:
            exchange.note({"event": "report", "report": built})
        else:
            self._publish(built)
        return {"report": built}

    def _step_merge(self) -> Result:
        """On the controller, once all parts of the run have ended."""
        if not (exchange := Exchange.find()):
            raise OperatorError("Only edpm-runner may run this playbook.")
        try:
            self._publish(report.merge(**exchange.question()))
        except OperatorError as error:
            exchange.note({"event": "answer", "errors": [], "unwritten": str(error)})
        else:
            exchange.note({"event": "answer", "errors": []})
        return {}

    def _publish(self, built: Mapping[str, Any]) -> None:
        if Exchange.find():
            show_summary(report.totals(built))
        for name, each in built["hosts"].items():
            if not each.get("passed_over"):
                note_status(name, verified=time.time(), findings=sorted({one["kind"] for one in each["findings"]}))
        if path := self._report_file():
            report.check_writable(path)
            report.write(path, built)

    def _step_conclude(self, findings: list[dict[str, str]]) -> Result:
        if not findings:
            return {}
        if exchange := Exchange.find():
            whole = runs_all_tasks(self.variables)
            exchange.note({"event": "verified", "host": self.host, "whole": whole, "findings": findings})
        state = "unreachable" if any(finding["kind"] == "unreachable" for finding in findings) else "failed"
        return {state: True, "msg": "\n".join(f"{finding['problem']} {finding['advice']}" for finding in findings)}

    def _report_file(self) -> Path | None:
        name = self._inputs.get("edpm_verify_report")
        return Path(os.path.realpath(name)) if name and _PART not in self.variables else None

    def _registered(self, task: str) -> dict[str, fleet.TaskResult]:
        results = {
            str(name): self.variables["hostvars"][name].get(f"edpm_verify_{task}", {})
            for name in self.variables["ansible_play_batch"]
        }
        return {name: {key: plain(each[key]) for key in fleet.FIELDS if key in each} for name, each in results.items()}
