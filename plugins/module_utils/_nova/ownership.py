"""Passes Nova's state directory to the user that nova-compute runs as."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from .._core import Host


def owns(directory: Path, uid: int) -> bool:
    return directory.is_dir() and directory.stat().st_uid == uid


def conflicts(host: Host, state_path: str, instances_path: str, uid: int) -> Iterator[str]:
    """What hand_over() could not give to this user, or only by reaching other hosts."""
    state = host.path(state_path).resolve()
    if not state.is_dir() or (former := state.stat().st_uid) == uid:
        return
    if _is_immutable(state / "compute_id"):  # As edpm-ansible may have made it. Not even root can then give it away.
        file = f"{state_path}/compute_id"
        yield f"{file} is immutable, and must pass to the user number {uid}. Run `chattr -i {file}` on the host."
    shared = _network_mounts(host)
    for directory in (state, host.path(instances_path).resolve()) if former else ():
        on_network = not shared.isdisjoint((directory, *directory.parents))
        if owns(directory, former) and (on_network or not directory.is_relative_to(state)):
            place = "on a network file system" if on_network else "outside the state directory"
            yield (
                f"Nova's user would change from number {former} to {uid}, but {host.name_of(directory)} belongs to the "
                f"former, and is {place}. Use packages or an image with the same number, or give the directory and "
                "its subdirectories to the new one."
            )
            return


def hand_over(host: Host, state_path: str, uid: int, gid: int) -> None:
    """Give the service what the directory's former owner had.

    The disks of running guests belong to QEMU or root, and stay so. No link is followed, and a network file system,
    which other hosts share, is not entered. The directory itself goes last, so that a killed run is taken up again.
    """
    if not (state := host.path(state_path)).exists():
        state.mkdir(parents=True)
        state.chmod(0o755)
    if (former := state.stat()).st_uid != uid:
        shared = _network_mounts(host)
        for parent, directories, files, handle in os.fwalk(state.resolve()):
            directories[:] = [name for name in directories if Path(parent, name) not in shared]
            for name in (*directories, *files):
                with contextlib.suppress(FileNotFoundError):
                    found = os.stat(name, dir_fd=handle, follow_symlinks=False)
                    if found.st_uid == former.st_uid and (former.st_uid != 0 or stat.S_ISDIR(found.st_mode)):
                        group = gid if found.st_gid == former.st_gid else -1
                        os.chown(name, uid, group, dir_fd=handle, follow_symlinks=False)
        os.chown(state, uid, gid)
    if not (instances := state / "instances").exists():
        instances.mkdir()
        instances.chmod(0o755)
        os.chown(instances, uid, gid)


def _is_immutable(path: Path) -> bool:
    """The kernel denies write access to such a file, whoever asks."""
    return path.exists() and not os.access(path, os.W_OK) and not os.statvfs(path).f_flag & os.ST_RDONLY


def _network_mounts(host: Host) -> set[Path]:
    """The kernel writes a space in a mount point as \\040."""
    rows = (line.split(" ") for line in host.read("/proc/mounts").split("\n") if line)
    return {
        host.path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[1]))
        for row in rows
        if row[2].startswith(("nfs", "ceph", "cifs", "fuse"))
    }
