"""The roles' argument specs, which are the one source of each variable's type and default."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._errors import OperatorError

ROLES_DIR = Path(__file__).parents[2] / "roles"


@functools.cache
def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@functools.cache
def options() -> dict[str, dict[str, Any]]:
    """Every public variable of every role."""
    return {
        name: option
        for path in sorted(ROLES_DIR.glob("*/meta/argument_specs.yml"))
        for name, option in load_yaml(path)["argument_specs"]["main"].get("options", {}).items()
    }


def convert(name: str, value: Any) -> Any:
    """Return value as the type that its spec declares."""
    option = options()[name]
    if option.get("type", "str") in ("str", "path") and isinstance(value, (bool, list, Mapping)):
        raise OperatorError(f"{name} must be text, but is a {type(value).__name__}. Put the value in quotes.")
    result = ArgumentSpecValidator({name: option}).validate({name: value})
    if result.error_messages:
        if _holds_secret(option):  # Ansible's own message may quote the value.
            keys = f" with the keys {', '.join(option['options'])}" if "options" in option else ""
            raise OperatorError(f"{name} must be of type {option.get('type', 'str')}{keys}. Correct it.")
        raise OperatorError(f"{name} is not valid: {'; '.join(result.error_messages)}")
    return result.validated_parameters[name]


def _holds_secret(option: Mapping[str, Any]) -> bool:
    return bool(option.get("no_log")) or any(map(_holds_secret, option.get("options", {}).values()))
