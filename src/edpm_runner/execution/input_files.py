"""Refuses the inventories, limits and password files that Ansible would misread in silence.

No message quotes a line, which may hold a secret.
"""

import ast
import codecs
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import RunnerError
from ..core.model import Request
from .configuration import Configuration

_NOT_INI = (".yml", ".yaml", ".json", ".toml")
# What Ansible passes over in an inventory's directory, unless it is configured otherwise. It reads all the rest.
_IGNORED = re.compile(r"\..*|(group|host)_vars|vars_plugins|.*(~|\.(py[co]|swp|bak|rpm|md|txt|rst|orig|cfg|retry))")
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_MAX_SHOWN = 20


def check(request: Request, configuration: Configuration) -> None:
    if errors := list(dict.fromkeys(_errors(request, configuration))):
        raise RunnerError("\n".join([*errors[:_MAX_SHOWN], "No host was touched."]))


def _errors(request: Request, configuration: Configuration) -> Iterator[str]:
    options, get, located = request.ansible, configuration.get, configuration.located
    settings = {"ANSIBLE_INVENTORY_IGNORE": "ignore_extensions", "ANSIBLE_INVENTORY_IGNORE_REGEX": "ignore_patterns"}
    ignores_more = any(get(name, f"inventory_{key}") or get(name, key, "inventory") for name, key in settings.items())
    sources = configuration.inventories(options)
    for path in (path for source in sources for path in _files(source)):
        if path in sources or not ignores_more or path.suffix in ("", ".ini", *_NOT_INI):
            yield from _inventory_errors(path)
    for name in re.findall(r"(?:^|,)\s*@([^,]+)", request.limit or ""):
        yield from _encoding_errors(located(name.strip()), "part of the first host's name")
    for kind in ("become", "connection"):
        flag = f"--{kind}-password-file="
        given = [located(word.removeprefix(flag)) for word in options.arguments if word.startswith(flag)]
        for path in given[-1:] or configuration.paths(f"ANSIBLE_{kind.upper()}_PASSWORD_FILE", f"{kind}_password_file"):
            yield from _encoding_errors(path, "part of the password")
            content = _content(path).strip()
            if len(content.splitlines()) > 1 and not content.startswith((b"$ANSIBLE_VAULT;", *_UTF16)):
                yield f"{path} has several lines, and Ansible takes them all for the password. Keep the password alone."


def _files(source: Path) -> Iterator[Path]:
    if not os.path.isdir(source):
        yield source
    for directory, directories, names in os.walk(source):
        directories[:] = sorted(name for name in directories if not _IGNORED.fullmatch(name))
        yield from (Path(directory, name) for name in sorted(names) if not _IGNORED.fullmatch(name))


def _content(path: Path) -> bytes:
    """Nothing for a script or a pipe, which is Ansible's to run or drain, or for a file whose absence it reports."""
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""
    return b"" if content.startswith((b"#!", b"\x7fELF")) and os.access(path, os.X_OK) else content


def _encoding_errors(path: Path, bom_is_taken_for: str = "") -> Iterator[str]:
    content = _content(path)
    if content.startswith(_UTF16):
        yield f"{path} is saved as UTF-16, which Ansible cannot read. Save it as UTF-8."
    elif bom_is_taken_for and content.startswith(codecs.BOM_UTF8):
        yield (
            f"{path} starts with a byte order mark (BOM), which Ansible takes for {bom_is_taken_for}. "
            "Save it as UTF-8 without one."
        )


def _inventory_errors(path: Path) -> Iterator[str]:
    lines = [line.strip(" \t") for line in _content(path).decode("utf-8-sig", "replace").splitlines()]
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line[:1] not in "#;"]
    is_ini = numbered and path.suffix not in _NOT_INI and not re.match(r"---|\{|[\w-]+:(\s|$)", numbered[0][1])
    yield from _encoding_errors(path, "part of a name" if is_ini else "")
    section = ""
    for number, line in numbered if is_ini else ():
        if header := re.match(r"\[[^:\]\s]+(:\w+)?\]\s*(#|$)", line):
            section = header[1] or ""
        elif error := _variable_line_error(line) if section == ":vars" else _host_line_error(line):
            yield f"{path}, line {number} {error}."


def _host_line_error(line: str) -> str:
    unquoted, comment, _ = re.sub(r"""'[^']*'|"[^"]*"|\\.""", "_", line).partition("#")
    if "\xa0" in unquoted:
        return "has a no-break space, which Ansible does not take for a space. Type a plain one"
    if re.match(r"(edpm|ansible)_\w+=", line):
        return "has a variable where Ansible expects a name. Move it to a host's line or a [group:vars] section"
    if comment and re.search(r"=\S*$", unquoted):
        return "has a # in a value, where Ansible cuts the value off. Put the value in quotes"
    return ""


def _variable_line_error(line: str) -> str:
    name, _, value = (part.strip() for part in line.partition("="))
    if not re.match(r"edpm_|ctlplane_ip$|canonical_hostname$", name) or not re.search(r"\s[#;]", value):
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.literal_eval(value)  # As Ansible does, which drops a comment after a literal.
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return (
            f"has a comment after {name}, which Ansible takes for part of the value. "
            "Move the comment to a line of its own, or put the whole value in quotes"
        )
    return ""
