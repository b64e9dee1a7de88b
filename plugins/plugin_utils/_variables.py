"""Asks Ansible for a host's variables, so that its precedence, vault and lookups all apply."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString

from ..module_utils._errors import OperatorError
from ._fact_use import fact_used_by
from ._inputs import Inputs
from ._template_errors import explain, undefined_name


class NeedsHost(Exception):
    """A variable uses a fact, so it has no value until the host has been asked."""

    def __init__(self, name: str, fact: str) -> None:
        super().__init__(f"{name} uses {fact}, which is known only during a run")


def look_up_in(templar: Any, variables: Mapping[str, Any], *, with_facts: bool) -> Callable[[str], Any]:
    """What `Inputs` needs. Without facts, a variable that uses one raises NeedsHost."""
    engine = templar.copy_with_new_env(available_variables=variables)

    @functools.cache
    def look_up(name: str) -> Any:
        raw = variables.get(name)
        if name == "groups" or raw is None:
            return raw
        if isinstance(raw, (int, float)) or (isinstance(raw, str) and "{" not in raw and "#jinja2" not in raw):
            return plain(raw)
        if not with_facts and (fact := fact_used_by(name, variables)):
            raise NeedsHost(name, fact)
        try:
            return plain(engine.template(raw))
        except AnsibleError as error:
            # A fact in a template file shows only now, and so does a setting that only a connection defines.
            missing = undefined_name(error)
            if not with_facts and missing and missing.startswith("ansible_"):
                raise NeedsHost(name, missing) from None
            raise OperatorError(explain(name, raw, error)) from None

    return look_up


def plain(value: Any) -> Any:
    """Drop Ansible's tags, so that the result is never taken for a template again."""
    if isinstance(value, (str, EncryptedString)):
        return "".join((str(value), ""))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value)
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def inputs_for(templar: Any, variables: Mapping[str, Any]) -> Inputs:
    """For an action plugin that reads variables outside a role's resolver."""
    return Inputs(str(variables["inventory_hostname"]), look_up_in(templar, variables, with_facts=True))
