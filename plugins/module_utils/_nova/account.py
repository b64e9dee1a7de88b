"""The account that nova-compute runs as."""

from __future__ import annotations

import grp
import pwd
from collections.abc import Callable
from typing import Any

from .._core.errors import OperatorError

USER = "nova"
HOME = "/var/lib/nova"


def on_host() -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(USER)
    except KeyError:
        return None


def group_id(name: str) -> int | None:
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        return None


def allow_login(module: Any, uid: int, gid: int) -> bool:
    """Peers copy disks in as the host's nova, so it must exist, be the service's own user, and have a shell."""
    account, commands = on_host(), []
    if account is None:
        commands += [_add_group(USER, gid), _add_user(USER, uid, USER, "/bin/sh")]
    elif account.pw_uid != uid:
        raise OperatorError(
            f"The user {USER} is number {account.pw_uid} on this host and {uid} in the image, so nova-compute could "
            "not use the disks that peers copy in. Remove the host's Nova packages and that user. Nothing was changed."
        )
    elif account.pw_shell.endswith(("nologin", "false")):
        commands += [["usermod", "--shell", "/bin/sh", USER]]
    return _run(module, commands, f"Cannot prepare the user {USER} for migration")


def make_known(module: Any, uid: int, gid: int) -> bool:
    """libvirt refuses a client whose user or group has no name on the host, as an image's may not."""
    commands = [] if _has(grp.getgrgid, gid) else [_add_group(f"{USER}-{gid}", gid)]
    commands += [] if _has(pwd.getpwuid, uid) else [_add_user(f"{USER}-{uid}", uid, str(gid), "/usr/sbin/nologin")]
    return _run(module, commands, f"Cannot give the image's user {uid} a name on this host")


def _has(look_up: Callable[[int], object], number: int) -> bool:
    try:
        return bool(look_up(number))
    except KeyError:
        return False


def _add_group(name: str, gid: int) -> list[str]:
    return ["groupadd", "--force", "--non-unique", "--gid", str(gid), name]


def _add_user(name: str, uid: int, group: str, shell: str) -> list[str]:
    return ["useradd", "-r", "--non-unique", "-u", str(uid), "-g", group, "-d", HOME, "-M", "-s", shell, "-p*", name]


def _run(module: Any, commands: list[list[str]], failure: str) -> bool:
    for command in [] if module.check_mode else commands:
        status, _output, errors = module.run_command(command, expand_user_and_vars=False)
        if status:
            raise OperatorError(f"{failure}: {errors.strip()}")
    return bool(commands)
