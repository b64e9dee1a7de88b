"""The one error that operators see."""

import contextlib
from collections.abc import Callable, Iterator

UNCHANGED = " Nothing was changed."


class OperatorError(Exception):
    """Says what is wrong, why, and what to do next. It never holds a secret."""

    def __init__(self, message: str, *, changed: bool = False) -> None:
        super().__init__(message)
        self.changed = changed


class UnhealthyError(OperatorError):
    """A service does not work. It fails a deploy, and for `verify` it is a finding of this kind, with this advice."""

    def __init__(self, message: str, kind: str, advice: str) -> None:
        super().__init__(message)
        self.kind, self.advice = kind, advice


@contextlib.contextmanager
def following(changes: Callable[[], object] = bool) -> Iterator[None]:
    """Have an error own up to what was changed before it. changes is asked only when one comes."""
    try:
        yield
    except OperatorError as error:
        if not changes():
            raise
        raise OperatorError(str(error).removesuffix(UNCHANGED), changed=True) from None
    except OSError as error:
        advice = "Is become: true set?" if isinstance(error, PermissionError) else "Fix that and run again."
        raise OperatorError(f"The host refused an operation: {error}. {advice}", changed=bool(changes())) from None
