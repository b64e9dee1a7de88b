"""Tells whether a variable uses a fact, by following the names in its templates.

Resolving it would not tell: `ansible_fqdn | default("x")` has a value before the host has been asked.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

# All other ansible_* names that are undefined on the controller are taken for facts.
_SETTING = re.compile(
    r"ansible_(host|port|user|password|connection|timeout|pipelining|private_key_file|managed"
    r"|(ssh|become|shell)(?!_host_key)(_\w+)?|\w+_interpreter)"
)
_OF_THIS_RUN = ("ansible_facts", "ansible_local", "ansible_play_", "ansible_limit")
PLAY_LISTS = ("play_hosts", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch")
_TOO_WIDE = frozenset(("vars", "hostvars", "groups"))


def fact_used_by(name: str, variables: Mapping[str, Any]) -> str | None:
    seen, waiting = {name}, [name]
    while waiting:
        current = waiting.pop()
        if _is_fact(current, variables):
            return "an ansible_* fact" if current == "ansible_" else current
        if current in variables and current not in _TOO_WIDE:
            new = set(_names_in(variables[current])) - seen
            seen |= new
            waiting += sorted(new)
    return None


def _is_fact(name: str, variables: Mapping[str, Any]) -> bool:
    if name in PLAY_LISTS:
        return True
    if not name.startswith("ansible_") or _SETTING.fullmatch(name):
        return False
    cached = name.removeprefix("ansible_") in variables.get("ansible_facts", ())
    return cached or name not in variables or name.startswith(_OF_THIS_RUN)


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _names_in_text(value) if "{" in value else ()
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names_in(item)


@functools.lru_cache(maxsize=4096)
def _names_in_text(text: str) -> frozenset[str]:
    """Quoted words count too, for the sake of hostvars[inventory_hostname]["ansible_" + interface]."""
    code = " ".join(re.findall(r"\{[{%].*?[%}]\}(?:[^{]*[%}]\})?", text, re.DOTALL))
    return frozenset(re.findall(r"(?<![\w/-])[A-Za-z_]\w*", code))
