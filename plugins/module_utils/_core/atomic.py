"""Replaces a file in one step, so that neither a reader nor a power cut finds half of it."""

import os
from pathlib import Path


def write(path: Path, content: bytes, mode: int = 0o600, uid: int = -1, gid: int = -1) -> None:
    stage(path, content, mode, uid, gid).replace(path)
    sync_directory(path.parent)


def stage(path: Path, content: bytes, mode: int = 0o600, uid: int = -1, gid: int = -1) -> Path:
    """Write content to disk beside path, ready to be renamed over it."""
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
    """The name is fixed, so the next run finds what a killed one left, and no *.conf pattern matches it."""
    return path.with_name(f".{path.name}.edpm-staged")


def sync_directory(directory: Path) -> None:
    handle = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
