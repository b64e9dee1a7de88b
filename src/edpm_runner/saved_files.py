"""Names what an editor did to the files that Ansible reads, where Ansible would misread them or not say why it stops.

Nothing here takes a value from a file, and no message quotes a line.
"""

from __future__ import annotations

import ast
import codecs
import contextlib
import json
import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import yaml

from .configuration import Configuration
from .errors import NotStarted, RunnerError
from .model import Request

_YAML = (".yml", ".yaml", ".json")
_VARIABLE_FOLDERS = ("group_vars", "host_vars")
# What Ansible passes over in an inventory's folder, unless it is configured otherwise. It reads all the rest.
_IGNORED = (".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry")
_IGNORE_SETTINGS = {
    "ANSIBLE_INVENTORY_IGNORE": "ignore_extensions",
    "ANSIBLE_INVENTORY_IGNORE_REGEX": "ignore_patterns",
}
_VAULT = b"$ANSIBLE_VAULT;"
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_STARTS_AS_YAML = re.compile(r"---|\{|[\w-]+:(\s|$)")
_MAX_SHOWN = 20
_IS_UTF16 = "is saved as UTF-16, which Ansible cannot read. Save it as UTF-8"
_HAS_BOM = "starts with a byte order mark (BOM), which Ansible takes for {}. Save it as UTF-8 without one"
_HAS_NO_BREAK_SPACE = "has a no-break space, which Ansible does not take for a space. Type a plain one"


@contextlib.contextmanager
def checked(request: Request, configuration: Configuration) -> Iterator[None]:
    """Refuses the files that would be misread. If Ansible then stops, adds what may be the cause."""
    files = _Files(request, configuration)
    if faults := _shown(files.misread()):
        raise RunnerError("\n".join([*faults, "No host was touched."]))
    try:
        yield
    except NotStarted:
        raise
    except RunnerError as error:
        if causes := _shown(files.unreadable(str(error))):
            raise RunnerError("\n".join([str(error), *(f"A likely cause: {cause}" for cause in causes)])) from None
        raise


def _shown(faults: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(faults))[:_MAX_SHOWN]


class _Files:
    def __init__(self, request: Request, configuration: Configuration) -> None:
        self._request, self._configuration = request, configuration
        self._sources = [self._path(source) for source in request.ansible.inventory]
        self._sources = self._sources or configuration.paths("ANSIBLE_INVENTORY", "inventory", "", ",")

    def misread(self) -> Iterator[str]:
        is_read = _ends_in("", ".ini", *_YAML) if self._ignores_more() else lambda name: not name.endswith(_IGNORED)
        for path in (path for source in self._sources for path in _below(source, is_read)):
            yield from _inventory_faults(path)
        for part in (self._request.limit or "").split(","):
            if part.strip().startswith("@"):
                yield from _mark_faults(self._path(part.strip()[1:]), "part of the first host's name")
        for kind in ("become", "connection"):
            for path in self._password_files(kind):
                yield from _password_faults(path)

    def unreadable(self, complaint: str) -> Iterator[str]:
        paths = [self._path(text[1:]) for text in self._request.ansible.extra_vars if text.startswith("@")]
        for source in self._sources:
            folder = source if os.path.isdir(source) else source.parent
            paths += [path for name in _VARIABLE_FOLDERS for path in _below(folder / name, _ends_in("", *_YAML))]
        inventories = [path for source in self._sources for path in _below(source, _ends_in(*_YAML))]
        faults = [fault for path in (*inventories, *paths) for fault in _variable_faults(path)]
        yield from faults
        if not faults and "YAML parsing failed" in complaint:  # Ansible does not say which variable file it was.
            yield from _syntax_faults(paths)
        # A vault may have been made with the same untidy file, and then that file is right.
        for path in self._password_files("vault") if "decrypt" in complaint.lower() else ():
            yield from _password_faults(path)

    def _ignores_more(self) -> bool:
        get = self._configuration.get
        return any(
            get(name, f"inventory_{key}") or get(name, key, "inventory") for name, key in _IGNORE_SETTINGS.items()
        )

    def _password_files(self, kind: str) -> list[Path]:
        flags = (f"--{kind}-password-file", "--vault-id") if kind == "vault" else (f"--{kind}-password-file",)
        given = (word.partition("=") for word in self._request.ansible.arguments)
        names = [name.split("@", 1)[-1] if flag == "--vault-id" else name for flag, _, name in given if flag in flags]
        configured = self._configuration.paths(f"ANSIBLE_{kind.upper()}_PASSWORD_FILE", f"{kind}_password_file", "")
        paths = [self._path(name) for name in names]
        return [*paths, *configured] if kind == "vault" else paths[-1:] or configured

    def _path(self, name: str | Path) -> Path:
        return self._configuration.directory / os.path.expanduser(name)


def _ends_in(*suffixes: str) -> Callable[[str], bool]:
    return lambda name: Path(name).suffix in suffixes


def _below(source: Path, is_read: Callable[[str], bool]) -> list[Path]:
    """The file itself, or those that Ansible would read in the folder."""
    if not os.path.isdir(source):
        return [source]
    found = []
    for folder, folders, names in os.walk(source):
        folders[:] = sorted(
            name
            for name in folders
            if name not in (*_VARIABLE_FOLDERS, "vars_plugins") and name[0] != "." and not name.endswith(_IGNORED)
        )
        found += [Path(folder, name) for name in sorted(names) if name[0] != "." and is_read(name)]
    return found


def _content(path: Path) -> bytes:
    """Nothing for a script or a pipe, which is Ansible's to run or drain, or for a file whose absence it reports."""
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""
    return b"" if content.startswith((b"#!", b"\x7fELF")) and os.access(path, os.X_OK) else content


def _mark_faults(path: Path, taken_for: str) -> Iterator[str]:
    content = _content(path)
    if content.startswith(_UTF16):
        yield f"{path} {_IS_UTF16}."
    elif content.startswith(codecs.BOM_UTF8):
        yield f"{path} {_HAS_BOM.format(taken_for)}."


def _password_faults(path: Path) -> Iterator[str]:
    content = _content(path).strip()
    yield from _mark_faults(path, "part of the password")
    if len(content.splitlines()) > 1 and not content.startswith((_VAULT, *_UTF16)):
        yield f"{path} has several lines, and Ansible takes them all for the password. Keep the password alone."


def _inventory_faults(path: Path) -> Iterator[str]:
    content = _content(path)
    lines = [(n, line.strip(" \t")) for n, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line[:1] not in "#;"]
    if content.startswith(_UTF16):
        yield f"{path} {_IS_UTF16}."
    elif lines and path.suffix not in _YAML and not _STARTS_AS_YAML.match(lines[0][1]):
        yield from _mark_faults(path, "part of a name")
        section = ""
        for number, line in lines:
            if header := re.match(r"\[[^:\]\s]+(:\w+)?\]\s*(#|$)", line):
                section = header[1] or ""
            elif fault := _variable_line_fault(line) if section == ":vars" else _host_line_fault(line):
                yield f"{path}, line {number} {fault}."


def _host_line_fault(line: str) -> str | None:
    if "\xa0" in re.sub(r"""'[^']*'|"[^"]*"|#.*""", "", line):
        return _HAS_NO_BREAK_SPACE
    with contextlib.suppress(ValueError):  # Ansible reports an open quote.
        words = shlex.split(line, comments=True) if re.search(r"\S#", line) else []
        if words and "=" in words[-1] and re.match(r"""(?:'[^']*'|"[^"]*"|\\.|[^#'"\\])*+(?<=\S)#""", line):
            return "has a # in a value, where Ansible cuts the value off. Put the value in quotes"
    return None


def _variable_line_fault(line: str) -> str | None:
    name, _, value = (part.strip() for part in line.partition("="))
    if not re.match(r"edpm_|ctlplane_ip$|canonical_hostname$", name) or not re.search(r"\s[#;]", value):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.literal_eval(value)  # As Ansible does, which drops a comment after a literal.
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return (
            f"has a comment after {name}, which Ansible takes for part of the value. "
            "Move the comment to a line of its own, or put the whole value in quotes"
        )
    return None


def _variable_faults(path: Path) -> Iterator[str]:
    content = _content(path)
    if content.startswith((*_UTF16, codecs.BOM_UTF8 + _VAULT)):
        yield from _mark_faults(path, "a sign that it is not encrypted")
        return
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        if fault := _yaml_line_fault(line, encrypted=content.startswith(_VAULT)):
            yield f"{path}, line {number} {fault}."
            return


def _syntax_faults(paths: list[Path]) -> list[str]:
    """The plain files that are no YAML, or else the encrypted ones, which cannot be looked into."""
    faults, encrypted = [], []
    for path in paths:
        if (content := _content(path)).startswith(_VAULT):
            encrypted.append(f"{path} is encrypted, and may not be valid YAML inside.")
        elif line := _first_bad_line(content):
            faults.append(f"{path}, line {line} is not valid YAML.")
    return faults or encrypted


def _first_bad_line(content: bytes) -> int | None:
    with contextlib.suppress(ValueError, RecursionError):  # Ansible tries JSON first, where tabs may indent.
        json.loads(content)
        return None
    try:
        yaml.compose(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))  # Builds no values, so any tag passes.
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1
    except yaml.reader.ReaderError as error:
        return content.count(b"\n", 0, error.position) + 1
    return None


def _yaml_line_fault(line: bytes, *, encrypted: bool) -> str | None:
    try:
        text = line.decode()
    except UnicodeDecodeError:
        return "is not UTF-8 text. Save the file as UTF-8"
    if text.startswith("\ufeff"):
        return "starts with a byte order mark (BOM), as when two files were joined. Remove it"
    if re.match(r"[ \t-]*\xa0|\s*[\w.-]+:\xa0", text):
        return _HAS_NO_BREAK_SPACE
    if encrypted and text != text.strip():
        return "has spaces around the encrypted text. Remove them"
    return None
