"""The results of costly checks, which edpm-runner keeps from one plan to the next. Only a plan uses them."""

import contextlib
import contextvars
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from . import role_code
from .fingerprint import keyed

_Result = TypeVar("_Result")
Period = tuple[float, float]


@dataclass(frozen=True)
class Cache:
    """An entry has a digest of the rest and of what was checked, the result's period of validity, and the result."""

    key: bytes
    kept: Mapping[str, Sequence[Any]]
    new: dict[str, Sequence[object]] = field(default_factory=dict)


_current: contextvars.ContextVar[Cache | None] = contextvars.ContextVar("cache", default=None)


@contextlib.contextmanager
def using(cache: Cache | None) -> Iterator[None]:
    token = _current.set(cache)
    try:
        yield
    finally:
        _current.reset(token)


def cached(
    role: str,
    subject: str,
    content: Sequence[str],
    check: Callable[[], _Result],
    validity: Callable[[], Period] = lambda: (0, sys.maxsize),
) -> _Result:
    """content is all that the result depends on, bar the time and the role's code. The result is JSON and no secret."""
    if (cache := _current.get()) is None:
        return check()

    def digest(*entry: object) -> str:
        return keyed(cache.key, repr((role_code.digest(role), subject, entry, *map(len, content))), "".join(content))

    match cache.kept.get(subject):
        case [known, start, end, result] if known == digest(start, end, result) and start <= time.time() < end:
            return cast(_Result, result)
    result, period = check(), validity()
    cache.new[subject] = [digest(*period, result), *period, result]
    return result
