"""The way into libvirt, for every module that needs it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from .._core import OperatorError
from .._core.timeouts import NoAnswerError, within

DEFAULT_URI = "qemu:///system"
_ANSWER_SECONDS = 120  # Ample for a daemon that has to start first.
_CLOSE_SECONDS = 5

T = TypeVar("T")
# libvirt-python's objects, which come without types.
Connection = Any
Domain = Any


def binding() -> Any:
    """libvirt-python, for its constants and its error type. It is imported late, as controllers need not have it."""
    try:
        import libvirt
    except ImportError:
        raise OperatorError(
            "This host's Python cannot import libvirt. Install python3-libvirt, or point "
            "ansible_python_interpreter at the Python that has it. Nothing was changed."
        ) from None
    # Without a handler, libvirt prints every error to stderr, even one that the caller expects.
    libvirt.registerErrorHandler(lambda _context, _error: None, None)
    return libvirt


def answer_of(daemon: str, call: Callable[[], T]) -> T:
    try:
        return within(_ANSWER_SECONDS, call)
    except NoAnswerError:
        raise NoAnswerError(
            f"{daemon} did not answer in {_ANSWER_SECONDS} seconds. Fix what holds it up or restart it, and run again."
        ) from None


class _Limited:
    """One of libvirt's objects. Each call has its own limit, so a caller may poll for as long as it likes."""

    def __init__(self, uri: str, held: list[Any], target: object) -> None:
        # Freeing the last object of a connection calls the daemon too, so only `held` refers to them.
        self._uri, self._held, self._place = uri, held, len(held)
        held.append(target)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*args: object) -> Any:
            method = getattr(self._held[self._place], name)
            return self._limit(answer_of(f"libvirt at {self._uri}, asked for {name},", lambda: method(*args)))

        return call

    def _limit(self, value: object) -> Any:
        if isinstance(value, list):
            return [self._limit(item) for item in value]
        return _Limited(self._uri, self._held, value) if type(value).__module__ == "libvirt" else value


@contextlib.contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Suppress libvirt's errors with these names, such as NO_DOMAIN for a guest that has just vanished."""
    try:
        yield
    except binding().libvirtError as error:
        if error.get_error_code() not in (getattr(binding(), f"VIR_ERR_{code}") for code in codes):
            raise


@contextlib.contextmanager
def connect(uri: str = DEFAULT_URI, *, secrets: bool = False) -> Iterator[Connection]:
    """Yield a connection, whose objects end with it. An unhandled libvirtError leaves as an OperatorError.

    With secrets, their daemon must answer too: libvirt turns to it only at the first call that needs it.
    """
    libvirt = binding()
    # libvirt offers SASL only to a client that can take credentials. It finds them in auth.conf; nobody is asked.
    login = [[libvirt.VIR_CRED_AUTHNAME, libvirt.VIR_CRED_PASSPHRASE], lambda _credentials, _context: -1, None]

    def opened() -> Connection:
        connection = libvirt.openAuth(uri, login, 0)
        if secrets:
            connection.numOfSecrets()
        return connection

    try:
        connection = answer_of(f"libvirt at {uri}", opened)
    except libvirt.libvirtError as error:
        raise OperatorError(
            f"Cannot connect to libvirt at {uri}: {error}. "
            "Check that its sockets are started, and that the task has become: true."
        ) from None
    held: list[Any] = []

    def close() -> None:
        held.clear()
        connection.close()

    try:
        yield _Limited(uri, held, connection)
    except libvirt.libvirtError as error:
        raise OperatorError(f"libvirt at {uri} answered with an error: {error}") from None
    finally:
        with contextlib.suppress(libvirt.libvirtError, NoAnswerError):
            within(_CLOSE_SECONDS, close)


def failure(uri: str, timeout: int = _ANSWER_SECONDS, *, secrets: bool = False) -> str:
    """Why libvirt does not answer at the URI, or nothing if it does."""

    def ask() -> None:
        with connect(uri, secrets=secrets) as connection:
            connection.numOfDomains()

    try:
        within(timeout, ask)
    except OperatorError as error:
        # libvirt's own words, without the advice for someone who writes a task.
        return " ".join(str(error.__context__ or error).split()).rstrip(".")
    return ""
