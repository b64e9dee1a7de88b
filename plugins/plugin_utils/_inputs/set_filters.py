"""Ansible's set filters give texts in another order in each process, so a file made from them would never converge."""

import contextlib
import functools
from collections.abc import Callable, Collection

import jinja2
from ansible.plugins.filter import mathstuff

_Filter = Callable[[jinja2.Environment, Collection[object], Collection[object]], list[object]]


def _ordered(original: _Filter) -> _Filter:
    """The items keep the order in which they were given. That of numbers is the same in each process, and stays."""

    @functools.wraps(original)
    def ordered(environment: jinja2.Environment, a: Collection[object], b: Collection[object]) -> list[object]:
        items = original(environment, a, b)
        # What cannot be in a set is in order already.
        with contextlib.suppress(TypeError):
            if not all(isinstance(item, (int, float)) for item in items):
                chosen = set(items)
                return [item for item in dict.fromkeys((*a, *b)) if item in chosen]
        return items

    return ordered


FILTERS = {
    prefix + name: _ordered(getattr(mathstuff, name))
    for name in ("union", "intersect", "difference", "symmetric_difference")
    for prefix in ("", "ansible.builtin.")
}
