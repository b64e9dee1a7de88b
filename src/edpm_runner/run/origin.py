"""Who began a run, and from what, for the history."""

import contextlib
import getpass
import os
import subprocess
from pathlib import Path

from ..execution.executor import Job

_DESCRIBE = ("git", "--no-optional-locks", "describe", "--always", "--abbrev=12", "--exclude=*", "--dirty")


def origin_of(job: Job) -> dict[str, str | None]:
    inventories = job.configuration.inventories(job.request.ansible)
    return {
        "user": _user(),
        "limit": job.request.limit,
        "revision": next(filter(None, map(_revision, inventories)), None),
    }


def _user() -> str:
    """A container's user may have no name."""
    with contextlib.suppress(KeyError, OSError):
        return os.environ.get("SUDO_USER") or getpass.getuser()
    return str(os.getuid())


def _revision(inventory: Path) -> str | None:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if inventory.exists():
            place = inventory if inventory.is_dir() else inventory.parent
            return subprocess.run(
                _DESCRIBE, cwd=place, capture_output=True, text=True, timeout=10, check=True
            ).stdout.strip()
    return None
