"""Resolves a role for one host in an action plugin, and tells edpm-runner what is about to be applied."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.utils.display import Display

from .._inputs import typos as _typos
from .._inputs.fingerprint import fingerprint, place
from .._inputs.reader import Inputs
from .._inputs.variables import look_up_in
from .._roles.catalog import resolver
from .exchange import Exchange


def settings_for(
    action: Any, role: str, variables: Mapping[str, Any], *, with_facts: bool = True, applying: bool = False
) -> tuple[Any, list[str]]:
    """The role's settings and warnings. Say `applying` if tasks will act on the result."""
    look_up = look_up_in(action._templar, variables, with_facts=with_facts)
    inputs = Inputs(str(variables["inventory_hostname"]), look_up)
    settings = resolver(role).resolve(inputs)
    if not action._task.check_mode and (exchange := Exchange.find()):
        exchange.roles_due(inputs.host)
        exchange.note(
            {
                "event": "applying" if applying else "reading",
                "host": inputs.host,
                "role": role,
                "place": place(exchange.key, look_up),
                "digests": fingerprint(exchange.key, inputs.read, look_up),
                "whole": runs_all_tasks(variables),
            }
        )
    return settings, inputs.warnings


def warn(variables: Mapping[str, Any], warnings: Iterable[str] = ()) -> None:
    """Show these, and the mistyped variables. A deploying playbook has done so already, once for all hosts."""
    if "edpm_common_playbook_roles" not in variables:
        for warning in (*_typos.warnings(variables), *warnings):
            Display().warning(warning)


def runs_all_tasks(variables: Mapping[str, Any]) -> bool:
    """Tags may come from ansible.cfg too, so only Ansible can tell."""
    return list(variables["ansible_run_tags"]) == ["all"] and not variables["ansible_skip_tags"]
