"""Asks Ansible for a host's variables, so that its precedence, vault and lookups all apply."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString

from ..module_utils._errors import OperatorError
from ._inputs import Inputs


def inputs_for(templar: Any, variables: Mapping[str, Any]) -> Inputs:
    @functools.cache
    def look_up(name: str) -> Any:
        if name not in variables:
            return None
        if name == "groups":
            return variables[name]
        try:
            return _plain(templar.template(variables[name]))
        except AnsibleError as error:
            raise OperatorError(f"{name} cannot be resolved: {error.message}") from None

    return Inputs(variables["inventory_hostname"], look_up)


def _plain(value: Any) -> Any:
    """Drop Ansible's tags, so that the result is never taken for a template again."""
    if isinstance(value, (str, EncryptedString)):
        return "".join(map(str, value)) if isinstance(value, str) else _plain(str(value))
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value
