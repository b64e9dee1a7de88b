"""All the checks of one host. One that breaks or hangs is a finding, and the others still run."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from . import _verify_drift as plans
from . import _verify_health as health
from . import _verify_traits as traits
from ._core.errors import OperatorError
from ._core.finding import Finding
from ._core.timeouts import within
from ._system import routes as _routes
from ._virt.connection import DEFAULT_URI

_NOVA_AILS = ("nova-compute is not working", "nova-compute runs and reports, but")


def inspect(module: Any, request: Mapping[str, Any]) -> dict[str, Any]:
    """request has each role's rendered arguments. Without a key for digests, the host is checked alone."""
    inspection = _Inspection(module, request)
    inspection.run()
    return {
        "findings": [inspection.cleaned(finding) for finding in inspection.findings],
        "certificates": health.certificates() if inspection.libvirt and inspection.libvirt["files"]["login"] else [],
        "traits": inspection.traits,
    }


class _Inspection:
    def __init__(self, module: Any, request: Mapping[str, Any]) -> None:
        self.module, self.timeout, self.key = module, request["timeout"], request["key"]
        roles = request["roles"]
        self.host, self.libvirt, self.nova = (roles.get(f"edpm_{name}") for name in ("host", "libvirt", "nova"))
        self.ceph = roles.get("edpm_ceph_client")
        self.findings: list[Finding] = []
        self.traits: dict[str, Any] = {}

    def run(self) -> None:
        # The plans come first, since a connection would start a daemon that has failed.
        if self.host:
            self._check("edpm_host", lambda: plans.host(self.module, self.host))
        if self.libvirt:
            self._check("edpm_libvirt", lambda: plans.libvirt(self.module, self.libvirt))
        has_ceph = bool(self.ceph and self.ceph["needed"])
        if has_ceph:
            self._check("edpm_ceph_client", lambda: plans.ceph_files(self.ceph))
            self._check("edpm_ceph_client", lambda: health.ceph_keys(self.ceph), self.ceph["probe_timeout"])
        if self.nova:
            waiting = 0 if self.key else self.nova["service"]["start_timeout"]
            self._check("edpm_nova", lambda: plans.nova(self.module, self.nova, watch=not self.key), waiting)
        if (self.libvirt or has_ceph or self.nova) and self._answers(DEFAULT_URI, "libvirt"):
            self._ask_libvirt(has_ceph)

    def _ask_libvirt(self, has_ceph: bool) -> None:
        if uri := self.libvirt and self.libvirt.get("services", {}).get("tls_uri"):
            self._answers(uri, "libvirt's TLS socket")
        keeps_secrets = has_ceph and self._answers(DEFAULT_URI, "libvirt's store of secrets", "numOfSecrets")
        if keeps_secrets:
            self._check("edpm_ceph_client", lambda: plans.ceph_secrets(self.ceph))
        if not self.key:
            return
        self._learn(lambda: traits.machine(self.nova and self.nova["service"]["config_path"]))
        if self.ceph and (keeps_secrets or not has_ceph):
            self._learn(lambda: traits.secrets(self.ceph["secrets"], self.key))
        if self.nova:
            self._learn(lambda: {"address": _routes.default_address(self.module)})

    def _answers(self, uri: str, what: str, question: str = "numOfDomains") -> bool:
        if cause := health.silence(uri, self.timeout, question):
            theirs = bool(self.libvirt and not self.libvirt["manage_services"])
            advice = "Read `journalctl -u 'virt*' -u libvirtd` for the cause. "
            advice += "Then start its daemons." if theirs else "Restart a daemon that hangs, and else run deploy."
            role = "" if theirs else "edpm_libvirt"
            self.findings.append(Finding("daemon", role, f"{what} does not answer: {cause}.", advice, theirs))
        return not cause

    def _learn(self, look: Callable[[], Mapping[str, Any]]) -> None:
        def check() -> list[Finding]:
            self.traits.update(look())
            return []

        self._check("", check)

    def _check(self, role: str, check: Callable[[], list[Finding]], longer: int = 0) -> None:
        try:
            self.findings += within(self.timeout + longer, check)
        except Exception as error:
            cause = str(error) if isinstance(error, (OperatorError, OSError)) else type(error).__name__
            cause = " ".join(self._masked(cause).split()).removesuffix(" Nothing was changed.").rstrip(".")
            if cause.startswith(_NOVA_AILS):
                self.findings.append(Finding("service", role, f"{cause}.", "Read nova-compute's log on the host."))
            else:
                problem = f"The check of {role or 'what migration needs'} stopped: {cause}."
                self.findings.append(Finding("broken", role, problem, "Mend that, and verify again."))

    def cleaned(self, finding: Finding) -> dict[str, Any]:
        return {**dataclasses.asdict(finding), "problem": self._masked(finding.problem)}

    def _masked(self, text: str) -> str:
        """Ansible's own masking would also hit kinds and roles, where a password is a word such as nova."""
        for secret in sorted(filter(None, self.nova["service"]["secrets"] if self.nova else ()), key=len, reverse=True):
            text = text.replace(secret, "********")
        return text
