"""Checks one host: the roles' resolvers say what it should have, and one module compares it with that."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.errors import OperatorError
from ..module_utils._core.finding import Finding
from ..module_utils._verify_drift import drift
from ..plugin_utils._inputs.identity import host_name
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import NeedsHost, inputs_for, look_up_in, plain
from ..plugin_utils._roles.catalog import host_for, resolver
from ..plugin_utils._verify import certificates as _verify_certificates
from ..plugin_utils._verify import routes as _verify_routes
from ..plugin_utils._verify import settings as edpm_verify

# More than a host has checks, so that Ansible's timeout ends only a host that has itself stopped answering.
_CHECKS = 15


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(("step", "roles", "facts", "key", "findings"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._variables, args = task_vars or {}, plain(self._task.args)
        self._findings: list[Finding] = []
        if args["step"] == "conclude":
            return _conclusion(args["findings"])
        if args["step"] == "prepare":
            return self._prepare()
        try:
            return self._inspect(args.get("roles"), args.get("facts"), args.get("key", ""))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _prepare(self) -> dict[str, Any]:
        """Bad input is left for the next step to report."""
        look_up = look_up_in(self._templar, self._variables, with_facts=False)
        inputs, patience = Inputs(str(self._variables["inventory_hostname"]), look_up), 0
        try:
            with contextlib.suppress(OperatorError):
                own = edpm_verify.resolve(inputs)
                patience = own.timeout * _CHECKS
                if "edpm_nova" in own.roles:
                    inputs.get("edpm_cloud")
                for role in own.roles:
                    with contextlib.suppress(OperatorError):
                        resolver(role).resolve(inputs)
        except NeedsHost:
            return {"needs_facts": True, "patience": patience}
        return {"needs_facts": False, "patience": patience}

    def _inspect(self, roles: list[str] | None, facts: dict[str, Any] | None, key: str) -> dict[str, Any]:
        inputs = inputs_for(self._templar, self._variables)
        try:
            own = edpm_verify.resolve(inputs)
            cloud = inputs.get("edpm_cloud") if key and "edpm_nova" in own.roles else ""
        except OperatorError as error:
            return {"findings": [dataclasses.asdict(_bad_input("", error))]}
        settings = self._resolve(own.roles if roles is None else roles, inputs)
        if facts is None:
            questions = {role: resolver(role).question(each) for role, each in settings.items()}
            facts = self._call("internal_survey", {"questions": questions})["facts"]
        request = {"roles": self._render(settings, facts), "timeout": own.timeout, "key": key}
        result = self._call("internal_verify_host", {"request": request})
        self._findings += [Finding(**finding) for finding in result["findings"]]
        now = datetime.datetime.now(datetime.UTC)
        self._findings += _verify_certificates.expiring(result["certificates"], own.certificate_days, now)
        if not key:
            return {"findings": self._fatal(own.ignored)}
        traits = {**result["traits"], "group": own.group, "peers": own.peers, "timeout": own.timeout}
        # With a role's inputs in doubt, so is the way to the host.
        moving = {"edpm_libvirt", "edpm_nova"} & set(own.roles)
        if moving and moving <= set(settings) and "uuid" in traits:
            traits["routes"] = _verify_routes.routes(settings, host_name(inputs), traits.get("address"))
        if (nova := settings.get("edpm_nova")) and nova.control["enabled"]:
            standing = {field: nova.control[field] for field in ("zone", "schedulable")}
            traits["service"] = {"name": host_name(inputs), "cloud": cloud, **standing}
        return {"findings": list(map(dataclasses.asdict, self._findings)), "traits": traits, "ignored": own.ignored}

    def _resolve(self, roles: list[str], inputs: Inputs) -> dict[str, Any]:
        settings = {}
        for role in roles:
            try:
                settings[role] = resolver(role).resolve(inputs)
            except OperatorError as error:
                self._findings.append(_bad_input(role, error))
        return settings

    def _render(self, settings: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
        rendered = {}
        for role, each in settings.items():
            try:
                host = host_for(role, facts)
                missing = [name for name in resolver(role).packages(each, host) if name not in facts["packages"]]
                self._findings += drift(role, (f"the package {name} is missing" for name in missing))
                rendered[role] = resolver(role).render(each, host)
            except OperatorError as error:
                self._findings.append(_bad_input(role, error))
        return rendered

    def _call(self, module: str, arguments: dict[str, Any]) -> dict[str, Any]:
        result = self._execute_module(f"edpm.compute.{module}", arguments, task_vars=self._variables)
        if result.get("failed"):
            last_words = str(result.get("module_stderr") or result.get("module_stdout") or "").strip().splitlines()[-1:]
            raise AnsibleActionFail(" ".join([str(result.get("msg", "")), *last_words]))
        return dict(plain(result))

    def _fatal(self, ignored: list[str]) -> list[dict[str, Any]]:
        findings = [finding for finding in self._findings if finding.kind not in ignored]
        for finding in findings:
            if finding.tolerated:
                Display().warning(f"{self._variables['inventory_hostname']}: {finding.problem} {finding.advice}")
        return [dataclasses.asdict(finding) for finding in findings if not finding.tolerated]


def _bad_input(role: str, error: OperatorError) -> Finding:
    cause = str(error).removesuffix(" Nothing was changed.")
    return Finding("input", role, f"{role or 'The host'} was not checked. {cause}", "Correct that, and verify again.")


def _conclusion(findings: list[dict[str, Any]]) -> dict[str, Any]:
    state = "unreachable" if any(finding["kind"] == "unreachable" for finding in findings) else "failed"
    return {state: True, "msg": "\n".join(f"{finding['problem']} {finding['advice']}" for finding in findings)}
