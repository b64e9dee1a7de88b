"""Brings a batch of files to a host: staged, validated, synced, and only then renamed."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from .files_plan import Entry, Step, describe, notified, plan

# Is given each changed file's path with its staged copy, and raises OperatorError to refuse the batch.
Validator = Callable[[Mapping[str, Path]], None]

_PLACE = {
    "path": {"type": "str", "required": True},
    "owner": {"type": "str", "default": "root"},
    "group": {"type": "str", "default": "root"},
}
ARGUMENT_SPEC: dict[str, Any] = {
    "files": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            **_PLACE,
            "mode": {"type": "str", "default": "0644"},
            "content": {"type": "str", "required": True, "no_log": True},
            "secret": {"type": "bool", "default": False, "no_log": False},
            "notify": {"type": "list", "elements": "str", "default": []},
        },
    },
    "folders": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {**_PLACE, "mode": {"type": "str", "default": "0755"}},
    },
}


def sync(
    batch: str,
    params: Mapping[str, Any],
    *,
    check_mode: bool,
    validate: Validator | None = None,
    retire: Collection[str] = (),
) -> dict[str, Any]:
    """Make the host hold params' files and folders, prune what the batch held before, and return a module result.

    retire names files of someone else's that go too, unless they are wanted.
    """
    wanted = {item["path"]: _entry(item, check_mode) for item in (*params["folders"], *params["files"])}
    with _state.host_lock(needed=not check_mode):
        manifest = _state.read_record(f"manifests/{batch}")
        found = _observe({*wanted, *manifest, *retire}, manifest)
        steps = plan(found, wanted, {*manifest, *retire})
        if not check_mode:
            _apply(batch, steps, manifest, wanted, validate)
    return {
        "changed": bool(steps),
        "paths": [step.entry.path for step in steps],
        "owed": sorted({*_state.owed(), *notified(steps)}),
        "diff": {"prepared": "".join(describe(step, _backup_of(step, manifest)) for step in steps)},
    }


def as_it_is(path: Path) -> dict[str, Any]:
    """The item of a batch that keeps a text file of the host, or brings it back."""
    status = path.stat()
    return {
        "path": str(path),
        "content": path.read_bytes().decode(errors="replace"),
        "owner": str(status.st_uid),
        "group": str(status.st_gid),
        "mode": f"{stat.S_IMODE(status.st_mode):o}",
    }


def _entry(item: Mapping[str, Any], check_mode: bool) -> Entry:
    def identity(look_up: Callable[[str], Any], name: str) -> int:
        try:
            return int(name if name.isdigit() else look_up(name)[2])
        except KeyError:
            if check_mode:  # The package that brings the account has not been installed.
                return -1
            raise OperatorError(f"{item['path']} should belong to {name}, which this host does not know.") from None

    return Entry(
        path=item["path"],
        content=item["content"].encode() if "content" in item else None,
        mode=int(item["mode"], 8),
        uid=identity(pwd.getpwnam, item["owner"]),
        gid=identity(grp.getgrnam, item["group"]),
        secret=item.get("secret", False),
        notify=tuple(item.get("notify", ())),
    )


def _observe(paths: Iterable[str], manifest: Mapping[str, Any]) -> dict[str, Entry]:
    found = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            status, noted = os.stat(path), manifest.get(path, {})
            content = None if stat.S_ISDIR(status.st_mode) else Path(path).read_bytes()
            owner = (status.st_uid, status.st_gid)
            notify = tuple(noted.get("notify", ()))
            found[path] = Entry(path, content, stat.S_IMODE(status.st_mode), *owner, noted.get("secret", False), notify)
    return found


def _apply(
    batch: str, steps: list[Step], manifest: dict[str, Any], wanted: Mapping[str, Entry], validate: Validator | None
) -> None:
    listed = {
        path: {"secret": entry.secret, "notify": list(entry.notify)}
        for path, entry in wanted.items()
        if entry.content is not None
    }
    renamed = False
    try:
        staged = _stage(steps)
        if validate and steps:
            validate(staged)
        for step in steps:
            if step.before and step.before.content is not None and _backup_of(step, manifest):
                back_up(step.before.path, step.before.content)
        # Both notes are on disk before the first rename, so that a killed run forgets no file and no restart.
        _state.write_record(f"manifests/{batch}", {**manifest, **listed})
        _state.owe(notified(steps))
        for step in steps:
            path, renamed = Path(step.entry.path), True
            if step.after is None:
                path.unlink()
            elif step.entry.path in staged:
                staged[step.entry.path].replace(path)
        for folder in {Path(step.entry.path).parent for step in steps}:
            _state.sync_folder(folder)
        _state.write_record(f"manifests/{batch}", listed)
    except OSError as error:
        raise OperatorError(
            f"Cannot write the {batch} files: {error}. Mend that and run again.", changed=renamed
        ) from None
    finally:
        for name in {*listed, *manifest}:
            with contextlib.suppress(OSError):
                _state.staged_name(Path(name)).unlink()


def _stage(steps: list[Step]) -> dict[str, Path]:
    staged = {}
    for step in steps:
        if (entry := step.after) is None:
            continue
        path = Path(entry.path)
        if step.before and (step.before.content is None) != (entry.content is None):
            raise OperatorError(f"{path} is a {'file' if entry.content is None else 'folder'}. Move it out of the way.")
        _make_parents(path)
        if entry.content is None:
            path.mkdir(mode=0o700, exist_ok=True)
            os.chown(path, entry.uid, entry.gid)
            path.chmod(entry.mode)
        else:
            staged[entry.path] = _state.stage(path, entry.content, entry.mode, entry.uid, entry.gid)
    return staged


def _make_parents(path: Path) -> None:
    """Open to all whatever the umask is, since services that are not root read the files inside."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            folder.chmod(0o755)


def _backup_of(step: Step, manifest: Mapping[str, Any]) -> str | None:
    """Where the file that a step replaces is kept, if someone else wrote it."""
    foreign = step.before and step.before.content is not None and step.entry.path not in manifest
    return f"{_state.STATE_DIR}/backups{step.entry.path}" if foreign else None


def back_up(path: str, content: bytes) -> None:
    """Keep the first version of a file that someone else wrote."""
    if not (_state.STATE_DIR / f"backups{path}").exists():
        _state.write_private(f"backups{path}", content)
