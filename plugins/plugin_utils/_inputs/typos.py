"""Finds variables that look like a slip for one of ours."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Iterable

from . import spec as _spec

_LIKENESS = 0.9
# edpm-ansible's variables that are as near to one of ours as a slip would be.
_NOT_OURS = frozenset(("edpm_nova_config_dest", "edpm_nova_config_dir"))
# What our own tasks leave behind, which the next playbook of the same run sees.
_RESULTS = re.compile(r"edpm_nova_cells_(mapped|merged|missing|name|new|resolved)|edpm_verify_reported")
# edpm-ansible has no role of these names, so no variable that starts so can be one of its.
_OUR_PREFIXES = ("edpm_host_", "edpm_nova_cells_")
# What Ansible makes of the words of -e that have no equals sign.
_LOOSE_WORDS = "_raw_params"
_MAY_BE_OURS = re.compile(r"\W*(e|ct|ca|dpm|depm)", re.IGNORECASE)


def warnings(names: Iterable[str]) -> list[str]:
    return [warning for name in names if (warning := _warning(name))]


@functools.cache
def _warning(name: str) -> str | None:
    if name == _LOOSE_WORDS:
        return """Part of an -e has no effect, since a value ends at the first space. Quote it: -e "name='a b'"."""
    if name in _spec.options() or name in _NOT_OURS or not _MAY_BE_OURS.match(str(name)) or _RESULTS.fullmatch(name):
        return None
    if nearest := _nearest(re.sub(r"[\W_]+", "_", name.lower()).strip("_")):
        return f"{ascii(name)[1:-1]} is not a variable of edpm.compute, and has no effect. Did you mean {nearest}?"
    return None


def _nearest(name: str) -> str | None:
    if (full := name.replace("edpm_ceph_", "edpm_ceph_client_")) in _spec.options():
        return full
    words = set(name.split("_"))
    for option in _spec.options():
        # The same words in another order, or a long name with a word from its middle left out.
        theirs = option.split("_")
        if words == set(theirs) or any(
            name == "_".join(theirs[:n] + theirs[n + 1 :]) for n in range(3, len(theirs) - 1)
        ):
            return option
    ours = [option for option in _spec.options() if option.startswith(_OUR_PREFIXES) and name.startswith(_OUR_PREFIXES)]
    found = difflib.get_close_matches(name, _spec.options(), 1, _LIKENESS) or difflib.get_close_matches(
        name, ours, 1, 0.8
    )
    return found[0] if found else None
