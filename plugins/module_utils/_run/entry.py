"""Runs the one function that the controller asks for. plugin_utils/_run/remote.py is the other side."""

import os
from dataclasses import dataclass

from .._core import Host, OperatorError, following, wire
from .._core.secrecy import masked


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[object, ...]
    keywords: dict[str, object]
    environment: dict[str, str]


@dataclass(frozen=True)
class Reply:
    """changed says whether the host changed before the error."""

    value: object
    warnings: list[str]
    error: str = ""
    changed: bool = False


def serve(request: str, *, check_mode: bool) -> str:
    host, call = Host(check_mode=check_mode), wire.loads(request)
    os.environ.update(call.environment)
    value, error, changed = None, "", False
    try:
        with following():
            value = wire.find(call.function)(host, *call.arguments, **call.keywords)
    except OperatorError as failure:
        error, changed = masked(str(failure), host.secrets), failure.changed
    return wire.dumps(Reply(value, [masked(text, host.secrets) for text in host.warnings], error, changed))
