"""Moves a thread, and all that it starts, between the machine's own network and the lab's."""

import contextlib
import ctypes
import os

from .shell import LabError

HOME = f"/proc/self/fd/{os.open('/proc/thread-self/ns/net', os.O_RDONLY)}"
_CURRENT = "/proc/thread-self/ns/net"


def _join(handle):
    if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), 0):
        raise LabError(f"cannot change the network namespace: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def entered(path):
    if os.path.samefile(path, _CURRENT):  # Which needs no root.
        yield
        return
    with open(_CURRENT) as before, open(path) as wanted:
        _join(wanted)
        try:
            yield
        finally:
            _join(before)
