"""The account that nova-compute runs as, and the ownership of its state folder."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._errors import OperatorError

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


def owns(folder: Path, uid: int) -> bool:
    return folder.is_dir() and folder.stat().st_uid == uid


def check_hand_over(state: Path, instances: Path, uid: int) -> None:
    """Refuse a change of the service's user that hand_over() could not complete, or that would reach other hosts."""
    if uid < 0 or not state.is_dir() or (former := state.stat().st_uid) in (0, uid):
        return
    shared = _network_mounts()
    for folder in (state.resolve(), instances.resolve()):
        on_network = any(str(place) in shared for place in (folder, *folder.parents))
        if owns(folder, former) and (on_network or not folder.is_relative_to(state.resolve())):
            raise OperatorError(
                f"Nova's user would change from number {former} to {uid}, but {folder} belongs to the former, and is "
                f"{'on a network file system' if on_network else 'outside the state folder'}. Use packages or an image "
                "with the same number, or give the folder and its subfolders to the new one. Nothing was changed."
            )


def hand_over(folder: Path, uid: int, gid: int) -> None:
    """Give the service what the folder's former owner had.

    The disks of running guests belong to QEMU or root, and stay so. No link is followed, and a network file system,
    which other hosts share, is not entered. The folder itself goes last, so that a killed run is taken up again.
    """
    if not folder.exists():
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    former = folder.stat()
    if former.st_uid != uid:
        shared = _network_mounts()
        for parent, folders, files, handle in os.fwalk(folder.resolve()):
            folders[:] = [name for name in folders if os.path.join(parent, name) not in shared]
            for name in (*folders, *files):
                with contextlib.suppress(FileNotFoundError):
                    found = os.stat(name, dir_fd=handle, follow_symlinks=False)
                    if found.st_uid == former.st_uid and (former.st_uid != 0 or stat.S_ISDIR(found.st_mode)):
                        group = gid if found.st_gid == former.st_gid else -1
                        os.chown(name, uid, group, dir_fd=handle, follow_symlinks=False)
        os.chown(folder, uid, gid)
    if not (instances := folder / "instances").exists():
        instances.mkdir()
        instances.chmod(0o755)
        os.chown(instances, uid, gid)


def _network_mounts() -> set[str]:
    rows = (line.split() for line in Path("/proc/mounts").read_text(errors="replace").splitlines())
    return {row[1] for row in rows if row[2].startswith(("nfs", "ceph", "cifs", "fuse"))}
