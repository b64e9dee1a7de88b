"""Drift and owed restarts: each role's own plan, made in check mode from what its resolver rendered."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ._core import records as _state
from ._core.errors import OperatorError
from ._core.finding import RERUN, Finding
from ._core.listing import listed
from ._host import component as _host_tuning
from ._libvirt import configure as _libvirt_configure
from ._libvirt import services as _libvirt_services
from ._nova import component as _nova_deploy
from ._nova import release as _nova_release
from ._nova import wanted as _nova_request
from ._sockets import apply as _sockets
from ._sockets import request as _socket_request
from ._system import files as _files
from ._verify_diff import differences
from ._virt import secrets as _secrets
from ._virt.connection import DEFAULT_URI

_REFRESHES = ("restart ", "reload ", "renew ")
_SECRET_DEFAULTS = {"usage_type": "ceph", "value_encoding": "base64", "description": None, "state": "present"}
_SECRET_FAULTS = {"created": "is missing", "updated": "differs", "removed": "should not be there"}
_NOVA_STOPPED, _NOVA_RECONFIGURED = "it is not running", "its configuration changed"
_NOVA_SUMMARIES = ("nova-compute starts anew: ", "nova-compute is off: ")  # They repeat the reasons.
_NOVA_OWED = ("its package or image changed", "it has never been seen up")


def drift(role: str, names: Iterable[str]) -> list[Finding]:
    text = listed(names, between="; ")
    return [Finding("drift", role, f"The host differs from the inputs of {role}: {text}.", RERUN)] if text else []


def _owed(role: str, names: Iterable[str]) -> list[Finding]:
    text = listed(names, between="; ")
    advice = "Run deploy on this host, which does that without disturbing the guests."
    return [Finding("owed", role, f"A change has not been taken up: {text}.", advice)] if text else []


def _checking(module: Any, params: Mapping[str, Any]) -> Any:
    """The module as a role's task would have it under --check, less the warnings that a deploy gives."""
    view = copy.copy(module)
    view.params, view.check_mode, view.no_log_values = dict(params), True, set()
    view.warn, view.fail_json = lambda _warning: None, _give_up
    return view


def _give_up(msg: str, **_result: Any) -> NoReturn:
    """run_command would otherwise end the whole module over a program that is missing."""
    raise OperatorError(msg)


def _with_defaults(spec: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in params.items() if name in spec and value is not None}
    return {**params, **ArgumentSpecValidator(spec).validate(known).validated_parameters}


def host(module: Any, wanted: Mapping[str, Any]) -> list[Finding]:
    result = _host_tuning.tune(_checking(module, _with_defaults(_host_tuning.ARGUMENT_SPEC, wanted)))
    findings = drift("edpm_host", differences(result["diff"]["prepared"]))
    if result["reboot_required"]:
        problem = "A reboot is owed: the kernel cannot give all the huge pages while the host runs."
        findings.append(Finding("owed", "", problem, "Run the playbook reboot on this host.", tolerated=True))
    return findings


def libvirt(module: Any, wanted: Mapping[str, Any]) -> list[Finding]:
    files = _libvirt_configure.configure(_checking(module, _with_defaults(_files.ARGUMENT_SPEC, wanted["files"])))
    names = differences(files["diff"]["prepared"])
    if not wanted["manage_services"]:  # Nothing settles the notes of daemons that the operator restarts.
        return drift("edpm_libvirt", names)
    services = {**wanted["services"], "sockets": wanted["files"]["sockets"], "owed": [], "outdated": {}}
    view = _checking(module, services)
    sockets = _sockets.converge(view, _socket_request.parse(wanted["sockets"]))["changed_units"]
    steps = _libvirt_services.converge(view)["steps"]
    refreshes = [step for step in steps if step.startswith(_REFRESHES)]
    notes = [name for name in sorted(_state.owed()) if name.startswith(("libvirt", "virt")) and name not in sockets]
    return [
        *drift("edpm_libvirt", [*names, *sockets, *(step for step in steps if step not in refreshes)]),
        *_owed("edpm_libvirt", refreshes or [f"refresh {name}" for name in notes]),
    ]


def ceph_files(wanted: Mapping[str, Any]) -> list[Finding]:
    batch = _with_defaults(_files.ARGUMENT_SPEC, {"files": wanted["files"]})
    return drift("edpm_ceph_client", differences(_files.sync("ceph", batch, check_mode=True)["diff"]["prepared"]))


def ceph_secrets(wanted: Mapping[str, Any]) -> list[Finding]:
    params = {
        "secrets": [{**_SECRET_DEFAULTS, **secret} for secret in wanted["secrets"]],
        "owner": "edpm_ceph_client",
        "purge": True,
        "force": True,
        "uri": DEFAULT_URI,
    }
    names = [
        f"the libvirt secret {secret['uuid']} ({secret['usage_name']}) {_SECRET_FAULTS[secret['action']]}"
        for secret in _secrets.converge(params, check_mode=True)["secrets"]
        if secret["action"] in _SECRET_FAULTS
    ]
    return drift("edpm_ceph_client", names)


def nova(module: Any, wanted: Mapping[str, Any], *, watch: bool) -> list[Finding]:
    """With watch, the host asks the control plane about its own service, and waits for one that has just started."""
    view = _checking(module, {"service": wanted["service"], "confirm": watch})
    result = _nova_deploy.deploy(view, _nova_request.read(view), watch=watch)
    reasons = result["restart_reasons"]
    names = [name for name in differences(result["diff"]["prepared"]) if not name.startswith(_NOVA_SUMMARIES)]
    names += [reason for reason in reasons if reason not in (_NOVA_STOPPED, _NOVA_RECONFIGURED, *_NOVA_OWED)]
    noted = _nova_release.OWED in _state.owed() or (_NOVA_RECONFIGURED in reasons and not names)
    causes = [*[_NOVA_RECONFIGURED] * noted, *(reason for reason in reasons if reason in _NOVA_OWED)]
    findings = [*drift("edpm_nova", names), *_owed("edpm_nova", (f"restart nova-compute, as {why}" for why in causes))]
    if _NOVA_STOPPED in reasons:
        advice = "Read its log for the cause, then run deploy on this host, which starts it."
        findings.append(Finding("daemon", "edpm_nova", "nova-compute is not running.", advice))
    return findings
