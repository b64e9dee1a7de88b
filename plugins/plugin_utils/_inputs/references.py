"""What a variable's templates refer to, told by the names in them."""

import functools
import re
from collections.abc import Iterator

from .ansible_private import Variables

PLAY_LISTS = ("play_hosts", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch")

# All other ansible_* names that are undefined on the controller are taken for facts.
_SETTING = re.compile(
    r"ansible_(host|port|user|password|connection|timeout|pipelining|private_key_file|managed"
    r"|(ssh|become|shell)(?!_host_key)(_\w+)?|\w+_interpreter)"
)
_OF_THIS_RUN = ("ansible_facts", "ansible_local", "ansible_play_", "ansible_limit")
_TOO_WIDE = frozenset(("vars", "hostvars", "groups"))


def reached_from(name: str, variables: Variables) -> list[str]:
    """The name, those in its templates, and so on."""
    names = [name]
    for current in names:
        if current not in _TOO_WIDE:
            names += sorted(set(names_in(variables.get(current))).difference(names))
    return names


def fact_used_by(name: str, variables: Variables) -> str | None:
    """Resolving the variable would not tell: `ansible_fqdn | default("x")` has a value before the host is asked."""
    fact = next((used for used in reached_from(name, variables) if _is_fact(used, variables)), None)
    return "an ansible_* fact" if fact == "ansible_" else fact


def _is_fact(name: str, variables: Variables) -> bool:
    if not name.startswith("ansible_") or _SETTING.fullmatch(name):
        return name in PLAY_LISTS
    cached = name.removeprefix("ansible_") in variables.get("ansible_facts", ())
    return cached or name not in variables or name.startswith(_OF_THIS_RUN)


def names_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and "{" in value:
        yield from _names_in_text(value)
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from names_in(item)


@functools.lru_cache(maxsize=4096)
def _names_in_text(text: str) -> frozenset[str]:
    """Quoted words count too, for the sake of hostvars[inventory_hostname]["ansible_" + interface]."""
    code = " ".join(re.findall(r"\{[{%].*?[%}]\}(?:[^{]*[%}]\})?", text, re.DOTALL))
    return frozenset(re.findall(r"(?<![\w/-])[A-Za-z_]\w*", code))
