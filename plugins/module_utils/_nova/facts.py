"""What edpm_nova needs to know of a host."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Any

from .._host.kernel import at
from . import account as _nova_account


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    account = _nova_account.on_host()
    return {
        "kvm": os.path.exists("/dev/kvm"),
        "home": account.pw_dir if account else _nova_account.HOME,
        "ceph_folder_closed": _is_roots_alone(at("/etc/ceph")),
    }


def _is_roots_alone(folder: Path) -> bool:
    """edpm-ansible leaves /etc/ceph so, since its container has a copy of the files."""
    if not folder.is_dir():
        return False
    status = folder.stat()
    return (status.st_uid, status.st_gid) == (0, 0) and not status.st_mode & stat.S_IXOTH
