"""The one error that operators see, and the edge of a module where it is caught."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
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
    except OSError as error:
        advice = "Is become: true set?" if isinstance(error, PermissionError) else "Mend that and run again."
        module.fail_json(msg=f"The host refused an operation: {error}. {advice}")


@contextlib.contextmanager
def following(changes: Callable[[], object]) -> Iterator[None]:
    """Have an error own up to what was changed before it. changes is asked only when one comes."""
    try:
        yield
    except OperatorError as error:
        if not changes():
            raise
        raise OperatorError(str(error).removesuffix(" Nothing was changed."), changed=True) from None
