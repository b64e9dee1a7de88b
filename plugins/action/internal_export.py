"""Hands edpm-runner what each execution node needs. Nothing of it enters the task's result."""

import json
from pathlib import Path
from typing import Any

from ansible import constants as C
from ansible import context
from ansible.cli import CLI
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version

from ..module_utils._core import OperatorError
from ..plugin_utils._inputs import sharing as _sharing
from ..plugin_utils._inputs import typos
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import NeedsHost, look_ups, plain
from ..plugin_utils._maintenance import parts, scale_in
from ..plugin_utils._run.exchange import Exchange, key_from
from ..plugin_utils._run.export import Export
from ..plugin_utils._run.preflight import Messages

# Ansible's names for the options that say whom to log in as, and how. Each may come from ansible.cfg too.
_OPTIONS = {"remote_user": "user", "connection": "connection", "timeout": "timeout"}
_OPTIONS |= {
    name: name.replace("_", "-")
    for name in (
        "become_method",
        "become_user",
        "ssh_common_args",
        "ssh_extra_args",
        "scp_extra_args",
        "sftp_extra_args",
    )
}
_PASSWORD_FILES = {"connection_password_file": "ansible_password", "become_password_file": "ansible_become_password"}


class ActionModule(ActionBase):
    _requires_connection = False
    _VALID_ARGS: frozenset[str] = frozenset()

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        if not (exchange := Exchange.find()):
            return {"failed": True, "msg": "Only edpm-runner may run this playbook."}
        question, errors, exports = exchange.question(), Messages(), {}
        day_two, warnings = question["day_two"], {node: Messages() for node in question["nodes"]}
        try:
            limit = self._limit(question, (task_vars or {})["groups"]) if day_two in parts.NAMED else []
        except OperatorError as error:
            exchange.note({"event": "answer", "errors": [str(error).removesuffix(" No host was touched.")]})
            return {"changed": False}
        with _sharing.across_hosts():
            for node, order in question["nodes"].items():
                exports[node] = export = Export(question["roles"], exchange.key, key_from(order["key"].encode()))
                for host, variables, look_up in look_ups(self, order["hosts"], with_facts=False):
                    # No plan has given these, and a node never sees a mistyped variable.
                    warnings[node].add(host, typos.warnings(variables) if day_two else ())
                    try:
                        needs = parts.needs(day_two, Inputs(host, look_up)) if day_two else None
                        export.add(host, variables, look_up, needs)
                    except NeedsHost as need:
                        errors.add(host, [f"{need}. A host with an execution node needs a value that uses no fact."])
                    except OperatorError as error:
                        errors.add(host, [str(error)])
            answer = {
                "nodes": {
                    node: {**each.result(), "warnings": warnings[node].lines()} for node, each in exports.items()
                },
                "canary": next(iter(exports.values())).canary,
                "ansible": ansible_version,
                "arguments": [*_arguments(), *limit],
                "defaults": _defaults(),
            }
        Path(question["into"]).write_text(json.dumps(answer))
        exchange.note({"event": "answer", "errors": errors.lines()})
        return {"changed": False}

    def _limit(self, question: dict[str, Any], groups: dict[str, list[str]]) -> list[str]:
        """Only the controller knows what the operator named. It then names the same hosts to the one node."""
        (order,) = question["nodes"].values()
        patterns = [question["limit"], plain(self._task.get_variable_manager().extra_vars.get("edpm_override_hosts"))]
        scale_in.check_named(order["hosts"], patterns, set(groups["all"]), groups, question["day_two"])
        return [f"--limit={','.join(order['hosts'])}"]


def _arguments() -> list[str]:
    given = {**context.CLIARGS, "become_user": context.CLIARGS.get("become_user") or C.DEFAULT_BECOME_USER}
    words = [f"--{flag}={given[name]}" for name, flag in _OPTIONS.items() if given.get(name)]
    words += [f"--tags={tag}" for tag in given["tags"] if tag != "all"]
    words += [f"--skip-tags={tag}" for tag in given["skip_tags"]]
    return words + ["--verbose"] * given["verbosity"]


def _defaults() -> dict[str, Any]:
    """Settings that have no option, or must not be on a command line. Any variable of a host wins over them."""
    found = {"ansible_port": C.DEFAULT_REMOTE_PORT} if C.DEFAULT_REMOTE_PORT else {}
    files = {name: context.CLIARGS.get(option) for option, name in _PASSWORD_FILES.items()}
    return found | {name: CLI.get_password_from_file(path) for name, path in files.items() if path}
