"""Gives up on a call that hangs. libvirt's client has no timeout, and waits for ever on a frozen daemon."""

import sys
import threading
from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from .errors import OperatorError

T = TypeVar("T")


class NoAnswerError(OperatorError):
    """The call is still running, and ends with the module."""


def within(seconds: float, call: Callable[[], T]) -> T:
    if sys.is_finalizing():  # As for the clean-up of an abandoned plan. Starting a thread now would hang or fail.
        raise NoAnswerError("the module has ended")
    outcome: futures.Future[T] = futures.Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    # Python would wait for an executor's thread at exit.
    threading.Thread(target=work, daemon=True).start()
    if not futures.wait([outcome], seconds).done:
        raise NoAnswerError(f"no answer came in {seconds} s")
    return outcome.result()
