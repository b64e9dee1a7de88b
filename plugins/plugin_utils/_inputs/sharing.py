"""Lets a pass over many hosts work on a value or a file that they share only once."""

import contextlib
import contextvars
import functools
import gc
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

_Result = TypeVar("_Result")
# Each host adds values of its own, which would otherwise pile up. Those that hosts share stay, being in use.
_MAX_KNOWN = 8192
_known: contextvars.ContextVar[OrderedDict[Any, Any] | None] = contextvars.ContextVar("known", default=None)


@contextlib.contextmanager
def across_hosts() -> Iterator[None]:
    """Within it, a file keeps the content that it had when it was first read."""
    token = _known.set(OrderedDict())
    # The collector would go through the whole inventory again and again.
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        _known.reset(token)


def is_on() -> bool:
    return _known.get() is not None


def shared(function: Callable[[Any, Any], _Result]) -> Callable[[Any, Any], _Result]:
    """Within across_hosts, function(label, value) is called once for equal texts, and once for any other object.

    Nobody may change the value or the result afterwards. Identity costs nothing for a list of all peers, and never
    takes 1 for true.
    """

    @functools.wraps(function)
    def wrapper(label: Any, value: Any) -> _Result:
        if (known := _known.get()) is None:
            return function(label, value)
        key = (function, label, value if type(value) is str else id(value))  # pylint: disable=unidiomatic-typecheck
        if (found := known.get(key)) is None:
            if len(known) >= _MAX_KNOWN:
                known.popitem(last=False)
            # Holding the value keeps its id from going to another object.
            found = known[key] = (function(label, value), value)
        known.move_to_end(key)
        result: _Result = found[0]
        return result

    return wrapper


def once(label: Hashable, value: Any, work: Callable[[], _Result]) -> _Result:
    """As a shared function of label and value, for work that needs more than those but depends on nothing else."""
    if not (done := _result((work.__code__, label), value)):
        done.append(work())
    result: _Result = done[0]
    return result


@shared
def _result(_label: Hashable, _value: Any) -> list[Any]:
    return []
