"""The one error that operators see, and the edge of a module where it is caught."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any


class OperatorError(Exception):
    """Says what is wrong, why, and what to do next. It never holds a secret."""

    def __init__(self, message: str, *, changed: bool = False) -> None:
        super().__init__(message)
        self.changed = changed


@contextlib.contextmanager
def reported_by(module: Any) -> Iterator[None]:
    """End the module with the error's message, and with no traceback."""
    try:
        yield
    except OperatorError as error:
        module.fail_json(msg=str(error), changed=error.changed)
