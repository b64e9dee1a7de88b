"""Finds variables that have no effect: typos for one of ours, and those of edpm-ansible's roles that ours replace.

A role's meta/typos.yml may list `prefixes`, all of whose other names get a warning, and map patterns of such names to
what to do `instead`. With `own_prefix`, a name need be less like one of the role's to count as a typo.
"""

import difflib
import fnmatch
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from . import spec

_LIKENESS, _LIKENESS_IN_OWN_PREFIX = 0.9, 0.8
# What Ansible makes of the words of -e that have no equals sign.
_LOOSE_WORDS = "_raw_params"


def warnings(names: Iterable[str]) -> list[str]:
    return [warning for name in names if (warning := _warning(name))]


@functools.cache
def _warning(name: str) -> str | None:
    if name == _LOOSE_WORDS:
        return """Part of an -e has no effect, since a value ends at the first space. Quote it: -e "name='a b'"."""
    if name in spec.options() or str(name).startswith("ansible_") or not (advice := _advice(str(name))):
        return None
    return (
        None
        if name in _ours()
        else f"{ascii(name)[1:-1]} is not a variable of edpm.compute, and has no effect. {advice}"
    )


def _advice(name: str) -> str | None:
    for pattern, advice in (item for hints in _hints().values() for item in hints.get("instead", {}).items()):
        if fnmatch.fnmatchcase(name, pattern):
            return str(advice)
    if nearest := _nearest(re.sub(r"[\W_]+", "_", name.lower()).strip("_")):
        return f"Did you mean {nearest}?"
    roles = (role for role, hints in _hints().items() if name.startswith(tuple(hints.get("prefixes", ()))))
    return next((f"See `ansible-doc -t role edpm.compute.{role}`." for role in roles), None)


def _nearest(name: str) -> str | None:
    if found := _misremembered().get(frozenset(name.split("_"))):
        return found
    own = tuple(f"{role}_" for role, hints in _hints().items() if hints.get("own_prefix"))
    beside = [option for option in spec.options() if option.startswith(own) and name.startswith(own)]
    close = difflib.get_close_matches(name, spec.options(), 1, _LIKENESS)
    return next(iter(close or difflib.get_close_matches(name, beside, 1, _LIKENESS_IN_OWN_PREFIX)), None)


@functools.cache
def _misremembered() -> dict[frozenset[str], str]:
    """Each variable by its words in any order, also with one left out that is not needed to tell the role."""

    def variants(option: str) -> Iterator[tuple[frozenset[str], str]]:
        words = option.split("_")
        first = 2 if (spec.ROLES_DIR / "_".join(words[:3])).is_dir() else 3
        return ((frozenset(words[:n] + words[n + 1 :]), option) for n in range(first, len(words) - 1))

    shortened = dict(variant for option in spec.options() for variant in variants(option))
    return shortened | {frozenset(option.split("_")): option for option in spec.options()}


@functools.cache
def _hints() -> dict[str, dict[str, Any]]:
    return {path.parents[1].name: spec.load_yaml(path) for path in spec.ROLES_DIR.glob("*/meta/typos.yml")}


@functools.cache
def _ours() -> frozenset[str]:
    """What our own tasks set, which the next playbook of the same run sees."""
    files = (*spec.ROLES_DIR.glob("*/tasks/*.yml"), *spec.ROLES_DIR.glob("*/vars/*.yml"))
    text = "".join(path.read_text() for path in (*files, *spec.ROLES_DIR.parent.glob("playbooks/*.yml")))
    return frozenset(re.findall(r"\bedpm_\w+", text))
