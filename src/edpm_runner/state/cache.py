"""Keeps the results of a plan's costly checks (plugin_utils/_inputs/cache.py). Losing them costs only time."""

import contextlib
import json
from collections.abc import Mapping

from ..core.errors import RunnerError
from .directory import State, write

FORMAT = 1


def load(state: State) -> dict[str, object]:
    with contextlib.suppress(OSError, ValueError):
        match json.loads(state.cache.read_bytes()):
            case {"format": found, "entries": dict(entries)} if found == FORMAT:
                return entries
    return {}


def add(state: State, entries: Mapping[str, object]) -> None:
    if entries:
        with contextlib.suppress(RunnerError), state.transaction():
            write(state.cache, json.dumps({"format": FORMAT, "entries": {**load(state), **entries}}))
