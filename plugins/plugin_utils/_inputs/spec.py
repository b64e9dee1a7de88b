"""The roles' argument specs, which are the one source of each variable's type and default."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils import errors
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._core import OperatorError
from . import normalize
from .sharing import shared

ROLES_DIR = Path(__file__).parents[3] / "roles"

_IN_WORDS = {"str": "text", "path": "a path", "bool": "true or false", "int": "a whole number", "float": "a number"}
_IN_WORDS |= {"dict": "a map", "list": "a list"}


@functools.cache
def load_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def options_of(role: str) -> dict[str, dict[str, Any]]:
    return load_yaml(ROLES_DIR / role / "meta/argument_specs.yml")["argument_specs"]["main"].get("options") or {}


@functools.cache
def options() -> dict[str, dict[str, Any]]:
    """Every public variable of every role."""
    roles = sorted(path.parents[1].name for path in ROLES_DIR.glob("*/meta/argument_specs.yml"))
    return {name: option for role in roles for name, option in options_of(role).items()}


@functools.cache
def defaults() -> dict[str, object]:
    return {name: option["default"] for name, option in options().items() if "default" in option}


def is_secret(name: str) -> bool:
    return _holds_secret(options().get(name, {}))


@shared
def convert(name: str, value: Any) -> Any:
    """Return value as the type that its spec declares."""
    option = options()[name]
    # Ansible's validator is slow, and most values have no need of it.
    if normalize.is_normal(option.get("type", "str"), value) and value in option.get("choices", (value,)):
        return value
    result = ArgumentSpecValidator({name: option}).validate({name: normalize.normalized(name, option, value)})
    if result.error_messages:
        faults = dict.fromkeys(_fault(option, error) for error in result.errors.errors)
        raise OperatorError(f"{name} is not valid: {'; '.join(faults)}.")
    return result.validated_parameters[name]


def _fault(option: Mapping[str, Any], error: Any) -> str:
    """Ansible's message where it holds only names; most of them quote the value."""
    message = str(error.msg).rstrip(".")
    if isinstance(error, errors.UnsupportedError):
        return f"it takes only the keys {', '.join(option.get('options', ()))}" if _holds_secret(option) else message
    if isinstance(error, (errors.RequiredError, errors.MutuallyExclusiveError, errors.RequiredTogetherError)):
        return message
    if isinstance(error, errors.ArgumentValueError):
        return re.split(r"[,.] [Gg]ot", message)[0] if _holds_secret(option) else message
    key = re.match(r"argument '(\w+)' is of type", message)
    if key and key[1] in option.get("options", ()):
        return f"{key[1]} must be {_in_words(option['options'][key[1]])}"
    return f"it must be {_in_words(option)}"


def _in_words(option: Mapping[str, Any]) -> str:
    kind = option.get("type", "str")
    words = _IN_WORDS.get(kind, kind)
    if "elements" in option:
        words += f", each item {_IN_WORDS.get(option['elements'], option['elements'])}"
    return f"{words} with the keys {', '.join(option['options'])}" if "options" in option else str(words)


def _holds_secret(option: Mapping[str, Any]) -> bool:
    return bool(option.get("no_log")) or any(map(_holds_secret, option.get("options", {}).values()))
