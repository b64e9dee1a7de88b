"""Finds variables that look like a slip for one of ours."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable

from . import _spec

_LIKENESS = 0.9
# edpm-ansible's variables that are as near to one of ours as a slip would be.
_NOT_OURS = frozenset(("edpm_nova_config_dest", "edpm_nova_config_dir"))


def warnings(names: Iterable[str]) -> list[str]:
    return [warning for name in names if name[:1] in "eE" and (warning := _warning(name))]


@functools.cache
def _warning(name: str) -> str | None:
    if name in _spec.options() or name in _NOT_OURS:
        return None
    ours = [option for option in _spec.options() if option.startswith("edpm_")]
    nearest = difflib.get_close_matches(name.lower(), ours, n=1, cutoff=_LIKENESS)
    return (
        f"{name} is not a variable of edpm.compute, and has no effect. Did you mean {nearest[0]}?" if nearest else None
    )
