"""The errors that the command reports, and that the API raises. Their messages never hold a secret."""

from collections.abc import Sequence


class RunnerError(Exception):
    """Bad input or an unusable state directory. No host was touched."""


class NotStartedError(RunnerError):
    """The input may be good, but the run was interrupted or gave up waiting before it touched a host."""


def some(hosts: Sequence[str]) -> str:
    return ", ".join(hosts[:3]) + (f" and {len(hosts) - 3} more" if len(hosts) > 3 else "")
