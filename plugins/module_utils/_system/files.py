"""Brings a role's files to a host as one batch: staged, validated, synced, and only then renamed."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import Change, Host, OperatorError, atomic, bookkeeping
from .._core.records import STATE_DIR
from . import selinux
from .file_diff import Entry, Step

HEADER = "# Written by edpm.compute.\n"
# Is given each changed file's path with its staged copy, and raises OperatorError to refuse the batch.
Validator = Callable[[Mapping[str, Path]], None]


@dataclass(frozen=True)
class File:
    """owner and group are names or numbers. notify has the services that must take up a change."""

    path: str
    content: str
    owner: str = "root"
    group: str = "root"
    mode: str = "0644"
    secret: bool = False
    notify: tuple[str, ...] = ()


@dataclass(frozen=True)
class Directory:
    """One that needs an owner or a mode of its own. It is never removed."""

    path: str
    owner: str = "root"
    group: str = "root"
    mode: str = "0755"


def plan(
    host: Host,
    batch: str,
    wanted: Iterable[File | Directory],
    *,
    validate: Validator | None = None,
    retire: Collection[str] = (),
) -> Iterator[Change]:
    """At most one change, which also removes what the batch held before, and someone else's files named in retire."""
    entries = {item.path: _entry(host, item) for item in wanted}
    before = manifest(host, batch)
    after = {path: entry.noted() for path, entry in entries.items() if entry.content is not None}
    # In order of path, so that a directory comes before what it holds.
    paths = sorted({*entries, *before, *retire})
    pairs = (Step(path, _observe(host, path, before.get(path)), entries.get(path)) for path in paths)
    steps = [step for step in pairs if step.before != step.after]

    def apply() -> None:
        _apply(host, batch, steps, before, after, validate)

    if steps:
        yield Change(
            f"write the {batch} files",
            apply,
            details=tuple(step.fault() for step in steps),
            diff="".join(step.diff(f"{STATE_DIR}/backups" if step.path not in before else None) for step in steps),
            paths=tuple(step.path for step in steps),
            notify=_notified(steps),
        )
    elif before != after or any(atomic.staged_name(host.path(path)).exists() for path in after):
        yield bookkeeping(f"list the {batch} files", apply)


def manifest(host: Host, batch: str) -> dict[str, dict[str, object]]:
    """The files that the batch has written. Only these are ever pruned."""
    return host.records.read(f"manifests/{batch}")


def as_it_is(host: Host, name: str) -> File:
    """Keeps a text file of the host in a batch, or brings it back."""
    path = host.path(name)
    status, content = path.stat(), path.read_bytes().decode(errors="replace")
    return File(name, content, str(status.st_uid), str(status.st_gid), f"{stat.S_IMODE(status.st_mode):o}")


def _entry(host: Host, item: File | Directory) -> Entry:
    def number(look_up: Callable[[str], Sequence[object]], name: str) -> int:
        try:
            return int(name if name.isdigit() else str(look_up(name)[2]))
        except KeyError:
            if host.check_mode:  # The package that brings the account has not been installed.
                return -1
            raise OperatorError(f"{item.path} should belong to {name}, which this host does not know.") from None

    access = int(item.mode, 8), number(pwd.getpwnam, item.owner), number(grp.getgrnam, item.group)
    if isinstance(item, Directory):
        return Entry(None, *access)
    return Entry(item.content.encode(), *access, item.secret, item.notify)


def _observe(host: Host, name: str, noted: Mapping[str, object] | None) -> Entry | None:
    path = host.path(name)
    if not path.exists():
        return None
    status, content = path.stat(), None if path.is_dir() else path.read_bytes()
    return Entry(content, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, **(noted or {}))  # type: ignore[arg-type]


def _notified(steps: Iterable[Step]) -> tuple[str, ...]:
    return tuple(sorted({name for step in steps if (entry := step.after or step.before) for name in entry.notify}))


def _apply(
    host: Host,
    batch: str,
    steps: Sequence[Step],
    before: Mapping[str, object],
    after: Mapping[str, object],
    validate: Validator | None,
) -> None:
    renamed = False
    try:
        staged = _stage(host, steps)
        if validate and steps:
            validate(staged)
        for step in steps:
            if step.before and step.before.content is not None and step.path not in before:
                host.records.back_up(step.path, step.before.content)
        # Both records are on disk before the first rename, so that a killed run forgets no file and no restart.
        host.records.write(f"manifests/{batch}", {**before, **after})
        host.records.mark_pending(*_notified(steps))
        for step in steps:
            renamed = True
            if step.after is None:
                host.path(step.path).unlink()
            elif step.path in staged:
                staged[step.path].replace(host.path(step.path))
        for directory in {host.path(step.path).parent for step in steps}:
            atomic.sync_directory(directory)
        host.records.write(f"manifests/{batch}", after)
    except OSError as error:
        raise OperatorError(
            f"Cannot write the {batch} files: {error}. Fix that and run again.", changed=renamed
        ) from None
    finally:
        for name in {*before, *after}:
            with contextlib.suppress(OSError):
                atomic.staged_name(host.path(name)).unlink()


def _stage(host: Host, steps: Iterable[Step]) -> dict[str, Path]:
    staged, directories = {}, []
    for step in steps:
        if (entry := step.after) is None:
            continue
        path = host.path(step.path)
        if step.before and (step.before.content is None) != (entry.content is None):
            kind = "file" if entry.content is None else "directory"
            raise OperatorError(f"{step.path} is a {kind}. Move it out of the way.")
        directories += make_parents(path)
        if entry.content is None:
            path.mkdir(mode=0o700, exist_ok=True)
            os.chown(path, entry.uid, entry.gid)
            path.chmod(entry.mode)
            directories += [] if step.before else [path]
        else:
            staged[step.path] = atomic.stage(path, entry.content, entry.mode, entry.uid, entry.gid)
    selinux.label_as(host, {**staged, **{host.name_of(path): path for path in directories}})
    return staged


def make_parents(path: Path) -> list[Path]:
    """Returns the new ones. They are open to all whatever the umask is, since not only root reads the files inside."""
    missing = [directory for directory in reversed(path.parents) if not directory.exists()]
    for directory in missing:
        directory.mkdir()
        directory.chmod(0o755)
    return missing
