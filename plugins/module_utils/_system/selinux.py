"""SELinux's labels and booleans. On a host without it, nothing here has an effect."""

import errno
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._core import Change, Host

_FILE_SYSTEM, _LABEL = "/sys/fs/selinux", "security.selinux"


def is_on(host: Host) -> bool:
    """Also when it is permissive."""
    return host.path(f"{_FILE_SYSTEM}/enforce").exists()


def label_as(host: Host, paths: Mapping[str, Path]) -> None:
    """Give each path the label that the policy has for its name. A new file would otherwise get its directory's."""
    for kind, is_it in (("dir", Path.is_dir), ("file", Path.is_file)) if is_on(host) else ():
        if names := [name for name, path in paths.items() if is_it(path)]:
            for name, label in zip(names, host.output("matchpathcon", "-n", "-m", kind, *names).split()):
                if label != "<<none>>":
                    _set(paths[name], label)


def plan_type(host: Host, name: str, wanted: str) -> Iterator[Change]:
    """For one of the policy's customizable types, which restorecon leaves alone."""
    if is_on(host) and (path := host.path(name)).exists():
        user, role, found, *level = os.getxattr(path, _LABEL).decode().rstrip("\0").split(":")
        if found not in (wanted, "nfs_t", "cephfs_t"):
            label = ":".join([user, role, wanted, *level])
            yield Change(f"label {name} as {wanted}", lambda: _set(path, label), tolerated=True)


def plan_boolean(host: Host, name: str) -> Iterator[Change]:
    """Turn it on, if the policy has it."""
    if host.read(f"{_FILE_SYSTEM}/booleans/{name}").startswith("0"):
        yield Change(f"turn on the SELinux boolean {name}", lambda: host.output("setsebool", "-P", name, "on"))


def _set(path: Path, label: str) -> None:
    try:
        os.setxattr(path, _LABEL, f"{label}\0".encode())
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:  # The whole mount has one label.
            raise
