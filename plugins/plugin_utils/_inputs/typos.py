"""Finds variables that look like a typo for one of ours.

edpm-ansible has roles of the same names, whose other variables get no warning. So a role's meta/typos.yml may list
under `ignore` those that are as near to ours as a typo, or say by `own_prefix` that no other role has its name.
"""

import difflib
import functools
import re
from collections.abc import Iterable, Iterator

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
    if name in spec.options() or str(name).startswith("ansible_"):
        return None
    nearest = _nearest(re.sub(r"[\W_]+", "_", str(name).lower()).strip("_"))
    if nearest and name not in _ignored():
        return f"{ascii(name)[1:-1]} is not a variable of edpm.compute, and has no effect. Did you mean {nearest}?"
    return None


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
def _hints() -> dict[str, dict[str, list[str]]]:
    return {path.parents[1].name: spec.load_yaml(path) for path in spec.ROLES_DIR.glob("*/meta/typos.yml")}


@functools.cache
def _ignored() -> frozenset[str]:
    """Also what our own tasks set, which the next playbook of the same run sees."""
    files = (*spec.ROLES_DIR.glob("*/tasks/*.yml"), *spec.ROLES_DIR.glob("*/vars/*.yml"))
    text = "".join(path.read_text() for path in (*files, *spec.ROLES_DIR.parent.glob("playbooks/*.yml")))
    listed = (name for hints in _hints().values() for name in hints.get("ignore", ()))
    return frozenset((*listed, *re.findall(r"\bedpm_\w+", text)))
