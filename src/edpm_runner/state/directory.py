"""The state directory: its database, its key, and the locks that show which runs are alive."""

import contextlib
import fcntl
import os
import secrets
import socket
import sqlite3
import stat
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import RunnerError

# Of the whole directory: the database, the key, and the names of the logs and locks.
FORMAT = 3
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


def _located(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise RunnerError(f"The home directory in {path} is not known. Give an absolute path.") from None
    except FileNotFoundError:
        raise RunnerError(f"{path} is relative, and the working directory is gone. Change to another.") from None


def _is_shared(directory: Path) -> bool:
    """Whether a team has made it setgid and writable for its group."""
    bits = stat.S_ISGID | stat.S_IWGRP
    return directory.stat().st_mode & bits == bits


def create(path: Path, flags: int = os.O_TRUNC) -> int:
    """Open a file that only its owner can read, and in a shared directory the group, whatever the umask."""
    handle = os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600)
    if _is_shared(path.parent) and os.fstat(handle).st_uid == os.geteuid():
        os.fchmod(handle, 0o660)
    return handle


def write(path: Path, text: str) -> None:
    """Whole or not at all, and on disk when it returns."""
    with open(create(staged := path.with_suffix(".new")), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(path)
    for changed in path.parents[:2]:
        with contextlib.suppress(PermissionError):
            os.fsync(handle := os.open(changed, os.O_RDONLY))
            os.close(handle)


def make_directory(path: Path) -> None:
    with contextlib.suppress(FileExistsError):
        path.mkdir(mode=0o700, parents=True)
        if _is_shared(path.parent):
            path.chmod(0o2770)


class State:
    def __init__(self, directory: Path | str | None = None) -> None:
        default = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "edpm-runner"
        self.directory = _located(Path(directory or os.environ.get("EDPM_RUNNER_STATE_DIR") or default))
        self.mesh = self.directory / "mesh"
        self.cache = self.directory / "cache.json"
        self._database = self.directory / "state.db"

    @contextlib.contextmanager
    def transaction(self, *, journal: str = "DELETE") -> Iterator[sqlite3.Connection]:
        """All or nothing, one process at a time, and on disk when it returns."""
        with self.errors_explained():
            self._make_directories()
            with contextlib.closing(sqlite3.connect(self._database, timeout=120, isolation_level=None)) as db:
                if not self._database.stat().st_size:
                    db.execute("PRAGMA auto_vacuum = FULL")
                # With less, a power cut could bring back a record that was invalidated.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute(f"PRAGMA journal_mode = {journal}")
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
                write(path, secrets.token_hex(32) + "\n")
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

    def identity(self) -> dict[str, str]:
        """What a host remembers of the state directory that deployed it. The id stays when the directory moves."""
        with self.transaction():
            if not (path := self.directory / "id").exists():
                write(path, secrets.token_hex(32) + "\n")
            return {"id": path.read_text().strip(), "name": f"{socket.gethostname()}:{self.directory}"}

    def log_of(self, run_id: str) -> Path:
        return self.directory / "logs" / f"{run_id}.log"

    def lock_of(self, run_id: str) -> Path:
        return self.directory / "locks" / run_id

    def hold(self, run_id: str) -> int:
        """The run is alive until this descriptor, and every other shared lock on its file, is closed."""
        handle = create(self.lock_of(run_id))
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
            make_directory(directory)
        # Opening and closing an existing database would drop the locks that other threads hold on it.
        with contextlib.suppress(FileExistsError):
            os.close(create(self._database, os.O_EXCL))

    def _check_format(self, db: sqlite3.Connection) -> None:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if not 0 <= found <= FORMAT:
            raise RunnerError(f"{self._database} has format {found}, from a newer edpm-runner. Upgrade this one.")
        for statement in () if found else _SCHEMA:
            db.execute(statement)
        # Later formats only add: format 2 the result "running" and a record's serial, format 3 these tables.
        if found < FORMAT:
            db.execute("CREATE TABLE origins (run_id TEXT PRIMARY KEY, user TEXT, hosts TEXT, revision TEXT)")
            db.execute("CREATE TABLE statuses (host TEXT PRIMARY KEY, body TEXT NOT NULL, seal TEXT NOT NULL)")
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def _unusable(self, cause: str | None) -> str:
        return f"Cannot use the state directory {self.directory}: {cause}. Check its free space and its permissions."
