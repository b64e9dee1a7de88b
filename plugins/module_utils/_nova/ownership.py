"""Passes Nova's state folder to the user that nova-compute runs as."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from pathlib import Path

from .._core.errors import OperatorError

_MOUNTS = Path("/proc/mounts")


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
    """The kernel writes a space in a mount point as \\040."""
    rows = (line.split(" ") for line in os.fsdecode(_MOUNTS.read_bytes()).split("\n") if line)
    return {
        re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[1])
        for row in rows
        if row[2].startswith(("nfs", "ceph", "cifs", "fuse"))
    }
