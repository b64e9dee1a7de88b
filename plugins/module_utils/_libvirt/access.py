"""Gives libvirt's open sockets the permissions of their drop-ins, which spares their daemons a restart."""

import functools
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._core import Change, Host, OperatorError
from .._system import accounts
from .wanted import SocketAccess


def check_groups(sockets: Sequence[SocketAccess]) -> None:
    if missing := [socket.group for socket in sockets if accounts.group_id(socket.group) is None]:
        raise OperatorError(f"unix_sock_group is {missing[0]}, and this host has no such group. Create it.")


def plan(host: Host, sockets: Sequence[SocketAccess], *, widen: bool) -> Iterator[Change]:
    """A socket may be opened wider only once its daemon has the settings that guard it."""
    for socket in sockets:
        if (gid := accounts.group_id(socket.group)) is not None and (path := host.path(socket.path)).exists():
            status = path.stat()
            mode = int(socket.mode, 8) & (0o777 if widen else status.st_mode)
            if (status.st_gid, stat.S_IMODE(status.st_mode)) != (gid, mode):
                summary = f"give {socket.path} the group {socket.group} and the mode {mode:04o}"
                yield Change(summary, functools.partial(_set, path, gid, mode))


def _set(path: Path, gid: int, mode: int) -> None:
    os.chown(path, -1, gid)
    path.chmod(mode)
