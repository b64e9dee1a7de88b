"""Gives libvirt's open sockets the permissions of their drop-ins, which spares their daemons a restart."""

from __future__ import annotations

import contextlib
import grp
import os
import stat
from collections.abc import Mapping, Sequence

from .._core.errors import OperatorError


def set_access(sockets: Sequence[Mapping[str, str]], *, widen: bool, check_mode: bool) -> list[str]:
    """A socket may be opened wider only once its daemon has the settings that guard it."""
    notes = []
    for socket in sockets:
        path, group = socket["path"], socket["group"]
        try:
            gid = grp.getgrnam(group).gr_gid
        except KeyError:
            if check_mode:
                continue
            raise OperatorError(f"unix_sock_group is {group}, and this host has no such group. Create it.") from None
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(path)
            mode = int(socket["mode"], 8) & (0o777 if widen else status.st_mode)
            if (status.st_gid, stat.S_IMODE(status.st_mode)) != (gid, mode):
                notes.append(f"give {path} the group {group} and the mode {mode:04o}")
                if not check_mode:
                    os.chown(path, -1, gid)
                    os.chmod(path, mode)
    return notes
