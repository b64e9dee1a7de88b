"""Undoes what INI, YAML, -e and editors do to a variable's value, or refuses the value where that cannot be undone.

No message quotes a value, since it may be a secret.
"""

import os
import re
from collections.abc import Mapping, Sized
from typing import Any

import yaml

from ...module_utils._core import OperatorError

MAX_CHARACTERS = 16384
MAX_ITEMS = 10000

_BOM = "\ufeff"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}(\.0*)?")


def is_normal(kind: str, value: object) -> bool:
    if isinstance(value, str):
        return kind == "str" and value.isprintable() and value == value.strip() and len(value) <= MAX_CHARACTERS
    return kind in ("bool", "int") and kind == type(value).__name__


def normalized(name: str, option: Mapping[str, Any], value: Any) -> Any:
    """option is the variable's spec. What has another type altogether is left for Ansible's validator to refuse."""
    kind = option.get("type", "str")
    if value is None:
        return None
    if kind in ("str", "path"):
        return _text(name, option, value)
    if kind == "list":
        return _list(name, option, value)
    if kind == "int" and not _WHOLE_NUMBER.fullmatch(str(value := _free(name, value)).strip()):
        raise OperatorError(f"{name} is not valid: it must be a whole number.")
    if isinstance(value, Mapping) and (keys := option.get("options")):
        # An unknown key may be a piece of a password, so it is not named.
        return {
            str(key): normalized(f"{name}.{key}", keys[key], item) if key in keys else None
            for key, item in value.items()
        }
    return _free(name, value)


def digits(name: str, value: object) -> str:
    """Text that may be all digits, which YAML and INI hand over as a number. Its variable has the type raw."""
    return _text(name, {}, str(value) if isinstance(value, int) and not isinstance(value, bool) else value)


def _text(name: str, option: Mapping[str, Any], value: Any) -> str:
    if not isinstance(value, str):
        # YAML reads 010 as 8, 1.10 as 1.1 and 2001:0:0:0:0:0:0:1 as a number in base 60.
        kinds = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a map"}
        raise OperatorError(
            f"{name} must be text, but was read as {kinds.get(type(value), f'a {type(value).__name__}')}. "
            """Put the value in quotes; on a host's line in an INI file, in both kinds, as in '"01"'."""
        )
    text = str(_free(name, value))
    if option.get("type") == "path" and ("\n" in text.strip() or "-----BEGIN" in text):
        raise OperatorError(f"{name} takes a path on the controller, and not a file's content.")
    if option.get("type") == "path" and os.path.expanduser(text).startswith("~"):
        raise OperatorError(f"{name} starts with ~ and a name that is no user's. Give the whole path.")
    # A space may be part of a password or of a directory's name. The line break that `echo` or `|` adds never is.
    return text.rstrip("\r\n") if option.get("no_log") or option.get("type") == "path" else text.strip()


def _list(name: str, option: Mapping[str, Any], value: Any) -> Any:
    if isinstance(value, str):
        value = items_in(name, _free(name, value), maps=option.get("elements") == "dict")
    items = value if isinstance(value, list) else [value]
    _refuse_too_many(name, items)
    if None in items:
        raise OperatorError(f"{name} has an empty item. Give it a value, or remove it.")
    element = {**option, "type": option.get("elements", "raw")}
    items = [normalized(name, element, item) for item in items]
    return items if isinstance(value, list) else items[0]


def items_in(name: str, text: str, *, maps: bool = False) -> list[Any]:
    """A list that came as text. Ansible would split `[a, b]` at the comma and keep the brackets."""
    text = text.strip()
    if text.count("[") != text.count("]") and not maps:
        raise OperatorError(
            f"{name} has a bracket that lacks its pair. With -e or on a host's line in an INI file, a value ends at "
            "the first space, so write a list as a,b."
        )
    if text.startswith("[") and text.endswith("]"):
        try:
            # A plain item stays text, so 01 stays 01. In a map, null and numbers mean what they mean in a YAML file.
            if isinstance(items := yaml.load(text, yaml.SafeLoader if maps else yaml.BaseLoader), list):
                return items
        except (yaml.YAMLError, ValueError, RecursionError):
            # YAML takes the * of [a, *-b] for an alias. In [2001:db8::1],[2001:db8::2] the brackets are the items'.
            if not maps and re.fullmatch(r"\[[^\[\]]*\]", text):
                text = text[1:-1]
    return [item.strip() for item in ([text] if maps else text.split(",")) if item.strip()]


def _free(name: str, value: Any) -> Any:
    """A value, or a part of one, of which the spec says no more."""
    if isinstance(value, (list, Mapping)):
        _refuse_too_many(name, value)
        if isinstance(value, list):
            return [_free(name, item) for item in value]
        return {_free(name, key): _free(name, item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if len(value) > MAX_CHARACTERS:
        raise OperatorError(f"{name} holds a text of {len(value)} characters, and the limit is {MAX_CHARACTERS}.")
    if _NOT_TEXT.search(value):
        raise OperatorError(f"{name} holds bytes that are not UTF-8 text. Save the file that it comes from as UTF-8.")
    return value.removeprefix(_BOM)  # The lookup `file` keeps it.


def _refuse_too_many(name: str, items: Sized) -> None:
    if len(items) > MAX_ITEMS:
        raise OperatorError(f"{name} has {len(items)} items, and the limit is {MAX_ITEMS}.")
