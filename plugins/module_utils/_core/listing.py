"""Keeps a message short however many things it is about."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 12, between: str = ", ") -> str:
    distinct = list(dict.fromkeys(names))
    return between.join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
