"""Keeps secrets out of what the runner shows and stores of Ansible's output.

The collection's tasks show none. This is for Ansible's errors, which quote the lines around a fault, and for the
operator's own tasks.
"""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from ..core.catalog import COLLECTION, Catalog
from ..core.model import AnsibleOptions
from .events import FAILED, UNREACHABLE, Event
from .process import RawEvent

# A transport URL has a login for each of its brokers, with commas between.
_AUTHORITY = re.compile(r"(?<=://)[^/\s]+@")
_LOGIN = re.compile(r"(^|,)([^:@,]*):[^@]+@")
# Ansible quotes one, without its padding, when it takes a keyring in an inventory's directory for an INI file.
_CEPH_KEY = re.compile(r"\bA[Qg][A-D][A-Za-z0-9+/]{35,}={0,2}")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
# What a parser quotes of a bad line, but for a name at its start. YAML takes an unquoted password for a tag or alias.
_QUOTED = re.compile(
    r"((?:constructor for the tag|found undefined (?:alias|tag handle)) (?=['\"])|Error parsing host definition \S* "
    r"|Expected (?:key=value[\w ]*|group name), got: (?:(?:edpm|ansible)_\w+ ?)?).*?(?=: No \w+ \w+$|$)",
    re.IGNORECASE | re.MULTILINE,
)
# After a line that matches a key come those of a file, which match its value.
_EXCERPTS = {
    re.compile("^Origin: "): re.compile(r" *\d+( .*)?| +\^.*|"),
    re.compile("expected dictionary and got:$"): re.compile(r"(?!Origin: |Failed to parse |\[(WARNING|ERROR)\]).*"),
}
_MIN_LENGTH = 4
MASK = "********"


class Redactor:
    def __init__(self, options: AnsibleOptions, environment: Mapping[str, str], catalog: Catalog) -> None:
        # The shell's PWD is no password.
        variables = [{**environment, "PWD": None}, *(_parse(text, options) for text in options.extra_vars)]
        values = {value for name, value in _leaves(variables) if catalog.is_secret(name)}
        values = {value for value in values if value.lower() not in ("true", "false")} | {*options.passwords.values()}
        pieces = {line for value in values for line in value.splitlines() if len(line) >= _MIN_LENGTH}
        # Ansible prints results as JSON, and a task's to_json escapes accents too.
        pieces |= {json.dumps(piece, ensure_ascii=narrow)[1:-1] for piece in pieces for narrow in (False, True)}
        self._pieces = sorted(pieces, key=len, reverse=True)
        self._excerpt: re.Pattern[str] | None = None

    def text(self, text: str) -> str:
        text = _ESCAPES.sub("", text)
        for piece in self._pieces:
            text = text.replace(piece, MASK)
        text = _QUOTED.sub(rf"\1{MASK}", _CEPH_KEY.sub(MASK, text))
        return _AUTHORITY.sub(lambda found: _LOGIN.sub(rf"\1\2:{MASK}@", found[0]), text)

    def lines(self, output: str) -> Iterator[str]:
        """Feed it Ansible's output in order. It drops the excerpts of files."""
        for line in self.text(output).split("\n"):
            if not (self._excerpt and self._excerpt.fullmatch(line)):
                self._excerpt = next((excerpt for start, excerpt in _EXCERPTS.items() if start.search(line)), None)
                yield line

    def event(self, raw: RawEvent) -> Event:
        kind, data = raw.get("event", ""), raw.get("event_data", {})
        result, parts = data.get("res") or {}, []
        output = list(self.lines(raw["stdout"])) if raw.get("stdout") else []
        if kind in (FAILED, UNREACHABLE):
            items = [item for item in result.get("results") or () if isinstance(item, dict) and item.get("failed")]
            parts = [part.get(key) for part in (result, *items) for key in ("msg", "stderr", "censored")]
        action = data.get("resolved_action") or ""

        def texts(key: str) -> list[str]:
            given = result.get(key) if key == "warnings" or action.startswith(f"{COLLECTION}.") else None
            return [self.text(text) for text in given or () if isinstance(text, str)]

        return Event(
            kind,
            host=data.get("host", ""),
            task=data.get("task", ""),
            role=data.get("resolved_role") or data.get("role") or "",
            action=action,
            # A task with no_log hides its result, but not the first word of its line.
            changed=bool(result.get("changed")) or any(line.startswith("changed: [") for line in output),
            ignore_errors=bool(data.get("ignore_errors")),
            message=self.text("\n".join(str(part).strip() for part in parts if part)),
            output=output,
            warnings=texts("warnings"),
            changes=texts("changes"),
            restarts=texts("restarts"),
            reloads=texts("reloads"),
            complete=action == f"{COLLECTION}.internal_plan" and bool(result.get("complete")),
        )


def _parse(text: str, options: AnsibleOptions) -> object:
    """An extra variable's text, as far as it can be read. Ansible reports what is wrong with it."""
    try:
        if text.startswith("@"):
            path = (options.directory or Path()) / os.path.expandvars(os.path.expanduser(text[1:]))
            # A pipe can be read only once.
            text = path.read_text("utf-8-sig") if path.is_file() else ""
        elif not text.startswith(("{", "[")):
            return dict(word.partition("=")[::2] for word in shlex.split(text))
        # JSON first, as in Ansible, since YAML refuses the tabs that JSON may be indented with.
        with contextlib.suppress(ValueError):
            return json.loads(text, parse_int=str, parse_float=str)
        return yaml.load(text, yaml.BaseLoader)
    except (OSError, ValueError, yaml.YAMLError):
        return None


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif isinstance(value, str):
        yield name, value
