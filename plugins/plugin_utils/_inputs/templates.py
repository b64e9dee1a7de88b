"""Spares Ansible the rendering of a template where the result is certain. That is most of a plan's time otherwise."""

import functools
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import jinja2
from ansible.parsing.vault import EncryptedString
from ansible.template import is_trusted_as_template
from jinja2 import nodes

from .ansible_private import Variables
from .sharing import shared

# The filters and tests whose result depends on their arguments alone. Any other, such as random or map, may not.
_PURE = frozenset(
    """
    abs b64decode b64encode basename bool boolean combine count d default defined dict2items dirname first flatten float
    format int items2dict join last length list lower mandatory mapping match max min none number quote regex_replace
    regex_search replace round search sort split string sum ternary to_json trim undefined unique upper urlencode
    """.split()  # noqa: SIM905
)
# A call may be a lookup, and the others read a file.
_IMPURE = (nodes.Call, nodes.Extends, nodes.FromImport, nodes.Import, nodes.Include)
_MAYBE_FACT = "ansible_"
_NAME = re.compile(rf"\{{\{{ *(?!{_MAYBE_FACT}|(?:true|false|none|not|self)\b)([a-z_][a-z0-9_]*) *\}}\}}")
_MAX_DEPTH = 8


def interpolated(raw: object, variables: Variables, depth: int = 0) -> str | int | None:
    """The value of a text such as "{{ name }}.{{ domain }}", all of whose names are texts or integers. Else None."""
    if not isinstance(raw, str) or not is_template(raw):
        return raw if isinstance(raw, (str, int)) and not isinstance(raw, bool) else None
    parts = _NAME.split(raw)
    texts = parts[::2]
    if depth > _MAX_DEPTH or not (raw.isprintable() and is_trusted_as_template(raw)) or is_template("".join(texts)):
        return None
    values = [interpolated(variables.get(name), variables, depth + 1) for name in parts[1::2]]
    if None in values:
        return None
    if texts == ["", ""]:
        return values[0]
    return "".join(f"{text}{value}" for text, value in zip(texts, [*values, ""], strict=True))


@dataclass(frozen=True, eq=False)
class _Value:
    """Stands for one value as it was written, with the names that its templates read."""

    names: tuple[str, ...]


class Sources:
    """What each of one host's variables is made from. Use it only within sharing.across_hosts."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._known: dict[str, Hashable | None] = {"vars": None, "hostvars": None}

    def of(self, name: str) -> Hashable | None:
        """Equal for two hosts only if the variable's value is. None if that cannot be told."""
        if name not in self._known:
            self._known[name] = None  # For a variable that uses itself.
            self._known[name] = None if name.startswith(_MAYBE_FACT) else self._trace(name)
        return self._known[name]

    def _trace(self, name: str) -> Hashable | None:
        if name not in self._variables:
            return ()
        raw = self._variables[name]
        if raw is None or isinstance(raw, (int, float)):
            return repr(raw), ()
        if isinstance(raw, str) and not is_template(raw):
            return raw
        if (value := _value(None, raw)) is None:
            return None
        parts = tuple(map(self.of, value.names))
        return None if None in parts else (value, parts)


@shared
def _value(_label: None, raw: object) -> _Value | None:
    names = _names(raw)
    return None if names is None else _Value(tuple(names))


def _names(raw: object) -> frozenset[str] | None:
    if isinstance(raw, str):
        return _names_in_template(raw) if is_template(raw) else frozenset()
    if isinstance(raw, (dict, list)):
        found = [_names(item) for item in ((*raw, *raw.values()) if isinstance(raw, Mapping) else raw)]
        return None if None in found else frozenset(name for names in found for name in names or ())
    return frozenset() if raw is None or isinstance(raw, (int, float, EncryptedString)) else None


def is_template(text: str) -> bool:
    return "{" in text or "#jinja2" in text


@functools.lru_cache(maxsize=4096)
def _names_in_template(text: str) -> frozenset[str] | None:
    try:
        tree = jinja2.Environment().parse(text)
    except (jinja2.TemplateSyntaxError, RecursionError):
        return None
    applied = {node.name for kind in (nodes.Filter, nodes.Test) for node in tree.find_all(kind)}
    if "#jinja2" in text or any(map(tree.find, _IMPURE)) or not applied <= _PURE:
        return None
    return frozenset(node.name for node in tree.find_all(nodes.Name))
