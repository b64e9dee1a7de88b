"""The state directory: its database, its key, and the locks that show which runs are alive."""

from __future__ import annotations

import contextlib
import fcntl
import os
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import RunnerError

# Of the whole directory: the database, the key, and the names of the logs and locks.
FORMAT = 1
_SCHEMA = (
    "CREATE TABLE records (host TEXT, role TEXT, body TEXT NOT NULL, seal TEXT NOT NULL, PRIMARY KEY (host, role))",
    "CREATE TABLE places (host TEXT PRIMARY KEY, place TEXT NOT NULL)",
    "CREATE TABLE claims (name TEXT PRIMARY KEY, run_id TEXT NOT NULL)",
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, run_id TEXT UNIQUE NOT NULL, playbook TEXT NOT NULL,"
    " checking INTEGER NOT NULL, started REAL NOT NULL, ended REAL, outcome TEXT NOT NULL, error TEXT NOT NULL,"
    " preserved INTEGER NOT NULL)",
    "CREATE TABLE results (run_id TEXT, host TEXT, result TEXT NOT NULL, body TEXT NOT NULL,"
    " superseded INTEGER NOT NULL, PRIMARY KEY (run_id, host))",
)
_MIN_KEY_BYTES = 16


def default_directory() -> Path:
    if chosen := os.environ.get("EDPM_RUNNER_STATE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "edpm-runner"


def _located(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise RunnerError(f"The home directory in {path} is not known. Give an absolute path.") from None
    except FileNotFoundError:
        raise RunnerError(f"{path} is relative, and the working directory is gone. Change to another.") from None


class State:
    def __init__(self, directory: Path) -> None:
        self.directory = _located(directory)
        self.mesh = self.directory / "mesh"
        self._database = self.directory / "state.db"

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, one process at a time, and on disk when it returns."""
        with self.errors_explained():
            self._make_directories()
            with contextlib.closing(sqlite3.connect(self._database, timeout=120, isolation_level=None)) as db:
                if not self._database.stat().st_size:
                    db.execute("PRAGMA auto_vacuum = FULL")
                # With less, a power cut could bring back a record that was invalidated.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE")
                self._check_format(db)
                yield db
                db.execute("COMMIT")

    @contextlib.contextmanager
    def errors_explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunnerError(self._unusable(error.strerror)) from None
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
            ):
                raise RunnerError(self._unusable(str(error))) from None
            raise RunnerError(
                f"{self._database} is damaged. Remove it while no run is going on. Every host then runs once more."
            ) from None

    def key_file(self) -> Path:
        """The key of the digests, made at first use unless the operator keeps it elsewhere."""
        chosen = os.environ.get("EDPM_RUNNER_KEY_FILE")
        path = _located(Path(chosen)) if chosen else self.directory / "key"
        # The transaction also refuses a newer directory, before its key is checked by this format's rules.
        with self.transaction():
            if not chosen and not path.exists():
                self._write_key(path)
        try:
            size = len(path.read_bytes().strip())
        except OSError as error:
            raise RunnerError(f"Cannot read the key file {path}: {error.strerror}.") from None
        if size < _MIN_KEY_BYTES:
            raise RunnerError(
                f"The key file {path} is damaged or too short. Fill it with at least {_MIN_KEY_BYTES} random bytes. "
                "Every host then runs once more."
            )
        return path

    def log_of(self, run_id: str) -> Path:
        return self.directory / "logs" / f"{run_id}.log"

    def lock_of(self, run_id: str) -> Path:
        return self.directory / "locks" / run_id

    def hold(self, run_id: str) -> int:
        """The run is alive until this descriptor, and every other shared lock on its file, is closed."""
        handle = os.open(self.lock_of(run_id), os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(handle, fcntl.LOCK_SH)
        return handle

    def is_alive(self, run_id: str) -> bool:
        """Ask inside a transaction only: two askers at once would take each other for the run."""
        try:
            with self.lock_of(run_id).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _make_directories(self) -> None:
        for directory in (self.directory, self.directory / "logs", self.directory / "locks"):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Opening and closing an existing database would drop the locks that other threads hold on it.
        with contextlib.suppress(FileExistsError):
            self._database.touch(mode=0o600, exist_ok=False)

    def _check_format(self, db: sqlite3.Connection) -> None:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found == 0:
            for statement in (*_SCHEMA, f"PRAGMA user_version = {FORMAT}"):
                db.execute(statement)
        elif found != FORMAT:
            raise RunnerError(f"{self._database} has format {found}, from a newer edpm-runner. Upgrade this one.")

    def _write_key(self, path: Path) -> None:
        with tempfile.NamedTemporaryFile("w", dir=self.directory, prefix=".key") as staged:
            staged.write(secrets.token_hex(32) + "\n")
            staged.flush()
            os.fsync(staged.fileno())
            os.link(staged.name, path)

    def _unusable(self, cause: str | None) -> str:
        return f"Cannot use the state directory {self.directory}: {cause}. Check its free space and its permissions."
