"""What the collection remembers on a host: versioned records, pending reloads and restarts, and backups."""

from __future__ import annotations

import contextlib
import fcntl
import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import atomic
from .errors import OperatorError

STATE_DIR = "/var/lib/edpm-compute"
FORMAT = 1
# A module may wait for migrations, then for a start, and then for a rollback.
_LOCK_SECONDS = 2 * 3600

Record = dict[str, Any]


class Records:
    """In check mode nothing reaches the disk, but what was written can be read back."""

    def __init__(self, directory: Path, *, check_mode: bool) -> None:
        self.directory, self._check_mode = directory, check_mode
        self._pretended: dict[str, Record] = {}

    def read(self, name: str) -> Record:
        """Empty if there is none."""
        if (record := self._load(name)) is None:
            raise OperatorError(f"{self._path(name)} is damaged. Remove it and run again; the run writes it anew.")
        return record

    def write(self, name: str, record: Mapping[str, object]) -> None:
        content = json.dumps({"format": FORMAT, "record": record}, sort_keys=True)
        if self._check_mode:
            self._pretended[name] = json.loads(content)["record"]
        elif json.loads(content)["record"] != self._load(name):
            self._store(self._path(name), content.encode())

    def remove(self, name: str) -> None:
        if self._check_mode:
            self._pretended[name] = {}
        else:
            self._path(name).unlink(missing_ok=True)

    def names(self, below: str) -> set[str]:
        """A damaged record counts by its name. One in a newer format may ask for more than we know how to do."""
        stored = (f"{below}/{path.stem}" for path in (self.directory / below).glob("*.json"))
        names = (name for name in {*stored, *self._pretended} if name.startswith(f"{below}/"))
        return {name[len(below) + 1 :] for name in names if self._load(name) != {}}

    def pending(self) -> set[str]:
        """The services whose files changed, and which have not taken the change up yet."""
        return self.names("owed")

    def pending_details(self, service: str) -> Record:
        return self._load(f"owed/{service}") or {}

    def mark_pending(self, *services: str, **details: object) -> None:
        for service in services:
            self.write(f"owed/{service}", {"service": service, **details})

    def clear_pending(self, *services: str) -> None:
        for service in services:
            self.remove(f"owed/{service}")

    def backup(self, path: str) -> Path:
        return self.directory / f"backups{path}"

    def back_up(self, path: str, content: bytes) -> None:
        """Keep the first version of a file that someone else wrote."""
        if not (self._check_mode or self.backup(path).exists()):
            self._store(self.backup(path), content)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for a module that a killed run left working on this host."""
        if self._check_mode:
            yield
            return
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        deadline = time.monotonic() + _LOCK_SECONDS
        with (self.directory / "lock").open("w") as handle:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if time.monotonic() > deadline:
                    raise OperatorError(f"Another run has held {handle.name} for {_LOCK_SECONDS} seconds. End it.")
                time.sleep(0.2)
            yield

    def _path(self, name: str) -> Path:
        return self.directory / f"{name}.json"

    def _store(self, path: Path, content: bytes) -> None:
        for directory in (self.directory, path.parent):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(path, content)

    def _load(self, name: str) -> Record | None:
        """None if the file is damaged. The format is checked first, since a newer one may have any other keys."""
        if name in self._pretended:
            return self._pretended[name]
        path = self._path(name)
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
