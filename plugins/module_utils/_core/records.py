"""What the collection remembers on a host: versioned records, and notes of owed reloads and restarts."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .errors import OperatorError

STATE_DIR = Path("/var/lib/edpm-compute")
FORMAT = 1


def sync_folder(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def stage(path: Path, content: bytes, mode: int = 0o600, uid: int = -1, gid: int = -1) -> Path:
    """Write content to disk beside path, ready to be renamed over it.

    The name is fixed, so the next run reuses what a killed one left, and no *.conf pattern matches it.
    """
    staged = staged_name(path)
    staged.unlink(missing_ok=True)
    with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as handle:
        handle.write(content)
        handle.flush()
        os.fchown(handle.fileno(), uid, gid)
        os.fchmod(handle.fileno(), mode)
        os.fsync(handle.fileno())
    return staged


def staged_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.edpm-staged")


def write_private(name: str, content: bytes) -> Path:
    """Replace a file under the state folder in one step. Only root can read it."""
    path = STATE_DIR / name
    STATE_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    stage(path, content).replace(path)
    sync_folder(path.parent)
    return path


def read_record(name: str) -> dict[str, Any]:
    """Return a stored record, or an empty one if there is none."""
    path = STATE_DIR / f"{name}.json"
    if (record := _load(path)) is None:
        raise OperatorError(f"{path} is damaged. Remove it and run again; the run writes it anew.")
    return record


def _load(path: Path) -> dict[str, Any] | None:
    """None if the file is damaged. The format is judged first, since a newer one may have any other keys."""
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) > FORMAT:
            raise OperatorError(f"{path} has format {version}, from a newer edpm.compute. Upgrade the collection.")
        return dict(stored["record"]) if version == FORMAT else None
    except FileNotFoundError:
        return {}
    except PermissionError:
        raise OperatorError(f"{path} cannot be read. Run this task with become: true.") from None
    except (ValueError, KeyError, TypeError):
        return None


def write_record(name: str, record: dict[str, Any]) -> None:
    if record != read_record(name):
        write_private(f"{name}.json", json.dumps({"format": FORMAT, "record": record}, sort_keys=True).encode())


def owed() -> set[str]:
    """The services whose files changed, and which have not taken the change up yet."""
    # A damaged note still counts by its name. A newer one may ask for more than we know how to do.
    return {path.stem for path in (STATE_DIR / "owed").glob("*.json") if _load(path) != {}}


def owe(services: Iterable[str]) -> None:
    for service in services:
        write_record(f"owed/{service}", {"service": service})


def settle(service: str) -> None:
    (STATE_DIR / "owed" / f"{service}.json").unlink(missing_ok=True)


@contextlib.contextmanager
def host_lock(name: str = "lock", *, needed: bool) -> Iterator[None]:
    """Wait for a module that a killed run left working on this host. Where it is not needed, nothing is written."""
    if not needed:
        yield
        return
    STATE_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (STATE_DIR / name).open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
