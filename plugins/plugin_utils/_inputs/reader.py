"""A resolver's only window on the operator's variables and files. It notes all that is read, for the input hash."""

import fnmatch
import functools
import glob
import io
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._core import OperatorError, secrecy
from . import ansible_private, spec
from .sharing import shared

MAX_FILE_BYTES = 1 << 20
MAX_FILES = 2000
# An execution node keeps the controller's files below this directory.
FILES_ROOT = os.environ.get("EDPM_RUNNER_FILES", "")


@dataclass(frozen=True)
class SourceFile:
    """A text file on the controller, with no BOM and with plain newlines. Hashable, so parsers can cache by it."""

    path: Path
    text: str


class Inputs:
    """The keys of `read` are stored in edpm-runner's records, and shown as the reasons for a run."""

    def __init__(self, host: str, look_up: Callable[[str], Any]) -> None:
        self.host = host
        self.read: dict[str, Any] = {}
        self.unknowable: list[str] = []
        self.warnings: list[str] = []
        self._look_up = look_up

    def get(self, name: str) -> Any:
        """A variable of any role's argument spec, typed, else its default, else None. Never change it in place."""
        self.read[name] = value = self._value(name)
        return value

    def require(self, name: str, hint: str) -> Any:
        if (value := self.get(name)) in (None, ""):
            raise OperatorError(f"{name} is not set. {hint}")
        return value

    def number(self, name: str, least: int, most: int | None = None) -> int:
        value: int = self.get(name)
        if value < least or (most is not None and value > most):
            end = "up" if most is None else f"to {most}"
            raise OperatorError(f"{name} is {value}. Give a number from {least} {end}.")
        return value

    def given(self, name: str) -> bool:
        """Whether the operator set the variable."""
        self.read[f"whether {name} is set"] = given = self._look_up(name) is not None
        return given

    def other(self, name: str) -> Any:
        """A variable that no spec declares, such as ansible_host, untyped."""
        self.read[name] = value = self._look_up(name)
        return value

    def group(self, name: str) -> list[str]:
        """The first host of an inventory group, if it has one. Only that host enters the hash."""
        self.read[f"the group {name}"] = first = list((self._look_up("groups") or {}).get(name, ())[:1])
        return first

    def file(self, name: str) -> SourceFile | None:
        """The file that a variable names. Its content enters the hash, and its location does not."""
        path = self._path(name)
        found = _read(name, path) if path else None
        self.read[f"the file of {name}"] = found and found.text
        return found

    def directory(self, name: str, *patterns: str, below: str = "") -> dict[str, SourceFile] | None:
        """The files that match a pattern, in the directory that a variable names or in its subdirectory `below`."""
        path = self._path(name)
        self.read[f"whether {name} names a folder"] = path is not None
        if path is None:
            return None
        files, near_misses = _directory((name, below, patterns), path)
        for entry in near_misses:
            self.warn(f"{name}: {entry} has no effect. Only {', '.join(patterns)} count, in lower case.")
        self.read.update({f"{os.path.join(below, entry)} in {name}": file.text for entry, file in files.items()})
        return dict(files)

    def aside(self) -> "Inputs":
        """For reading what only a warning or a check depends on. It stays out of the input hash."""
        return Inputs(self.host, self._look_up)

    def cannot_know(self, reason: str) -> None:
        """Say that the role depends on something that the controller cannot see, so it must always run."""
        self.unknowable.append(reason)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def _value(self, name: str) -> Any:
        value = self._look_up(name)
        return spec.options()[name].get("default") if value is None else spec.convert(name, value)

    def _path(self, name: str) -> Path | None:
        """None if the variable is empty, or if it is left at a default that does not exist."""
        value = self._value(name)
        value = value and FILES_ROOT + value
        return _located(self._look_up(name) is not None, value) if value else None


@shared
def _located(given: bool, path: str) -> Path | None:
    try:
        os.stat(path)
    except OSError as error:
        # A path that this user may not look at is not absent: reading it then gives the error.
        if not given and not isinstance(error, PermissionError):
            return None
    return Path(path).expanduser()


@shared
def _directory(label: tuple[str, str, tuple[str, ...]], top: Path) -> tuple[dict[str, SourceFile], list[str]]:
    """The files that match, and the names of those that would but for their case or the ending that an editor gave."""
    name, below, patterns = label
    path = top / below
    listing = _listing(name, str(path))
    # Names in full are looked up, since one directory may hold the files of all hosts.
    kinds = listing if any(map(glob.has_magic, patterns)) else dict.fromkeys(map(_as_meant, patterns))
    names = sorted(entry for kind in kinds for entry in listing.get(kind, ()))

    def matches(entry: str) -> bool:
        return any(fnmatch.fnmatchcase(entry, each) if glob.has_magic(each) else entry == each for each in patterns)

    near_misses = [entry for entry in names if not matches(entry) and matches(_as_meant(entry))]
    names = list(filter(matches, names))
    if len(names) > MAX_FILES:
        raise OperatorError(f"{name}: {path} holds {len(names)} files, and the limit is {MAX_FILES}.")
    # Path.is_dir raises where a directory may be listed but not entered, as after `chmod -R 644`.
    return {entry: _read(name, path / entry) for entry in names if not os.path.isdir(path / entry)}, near_misses


@shared
def _listing(name: str, path: str) -> dict[str, list[str]]:
    """The entries that are not hidden, by the name that they may be meant to have."""
    try:
        entries = [entry for entry in os.listdir(path) if not entry.startswith(".")]
    except OSError as error:
        raise OperatorError(f"{name}: cannot read the directory {path}: {error.strerror}.") from None
    listing: dict[str, list[str]] = {}
    for entry in entries:
        listing.setdefault(_as_meant(entry), []).append(entry)
    return listing


def _as_meant(entry: str) -> str:
    return re.sub(r"\.yml$", ".yaml", entry.lower().strip().removesuffix(".txt"))


@shared
def _read(name: str, path: Path) -> SourceFile:
    try:
        if not stat.S_ISREG((found := path.stat()).st_mode):
            raise OperatorError(f"{name}: {path} is not a regular file.")
        if found.st_size > MAX_FILE_BYTES:
            raise OperatorError(f"{name}: {path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        text = path.read_text(encoding="utf-8-sig")
        return SourceFile(path, _decrypted(text) if text.startswith("$ANSIBLE_VAULT;") else text)
    except AnsibleError:
        raise OperatorError(f"{name}: {path} cannot be decrypted. Give the right vault password.") from None
    except OSError as error:
        # The variable may have been given a secret itself in place of its file's name.
        shown = "the file that it names" if secrecy.is_secret(re.sub("_(path|file)$", "", name)) else path
        raise OperatorError(f"{name}: cannot read {shown}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise OperatorError(f"{name}: {path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


@functools.lru_cache(maxsize=MAX_FILES)
def _decrypted(ciphertext: str) -> str:
    """Cached, since deriving a vault's key is slow on purpose and most hosts share most files."""
    return io.TextIOWrapper(io.BytesIO(ansible_private.decrypt(ciphertext)), encoding="utf-8-sig").read()
