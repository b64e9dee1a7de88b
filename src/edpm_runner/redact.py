"""Keeps secrets out of what the runner shows and stores of Ansible's output.

The collection's tasks show none. This is for Ansible's errors, which quote the lines around a fault, and for the
operator's own tasks.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from .model import AnsibleOptions

_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)?($|_)|secret|token|credential|(^|_)key$|transport_url|database_connection", re.IGNORECASE
)
_NOT_THE_SECRET = re.compile(r"_(file|path|dir)$|^ansible_.*ask_", re.IGNORECASE)
# A transport URL has a login for each of its brokers, with commas between.
_AUTHORITY = re.compile(r"(?<=://)[^/\s]+@")
_LOGIN = re.compile(r"(^|,)([^:@,]*):[^@]+@")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_EXCERPT = re.compile(r" *\d+( .*)?| +\^.*|")
_MIN_LENGTH = 4
MASK = "********"


class Redactor:
    def __init__(self, options: AnsibleOptions, environment: Mapping[str, str]) -> None:
        values = {*options.passwords.values(), *_secrets_in(dict(environment))}
        for text in options.extra_vars:
            values.update(_secrets_in(_parse(text, options)))
        pieces = {line for value in values for line in value.splitlines() if len(line) >= _MIN_LENGTH}
        # Ansible prints results as JSON, in which quotes and backslashes are escaped.
        pieces |= {piece.replace("\\", "\\\\").replace('"', '\\"') for piece in pieces}
        self._pieces = sorted(pieces, key=len, reverse=True)
        self._in_excerpt = False

    def text(self, text: str) -> str:
        text = _ESCAPES.sub("", text)
        for piece in self._pieces:
            text = text.replace(piece, MASK)
        return _AUTHORITY.sub(lambda found: _LOGIN.sub(rf"\1\2:{MASK}@", found[0]), text)

    def lines(self, output: str) -> Iterator[str]:
        """Feed it Ansible's output in order. It drops the excerpt of a file that follows "Origin:"."""
        for line in self.text(output).split("\n"):
            if not (self._in_excerpt and _EXCERPT.fullmatch(line)):
                self._in_excerpt = line.startswith("Origin: ")
                yield line


def _parse(text: str, options: AnsibleOptions) -> Any:
    """An extra variable's text, as far as it can be read. Ansible reports what is wrong with it."""
    try:
        if text.startswith("@"):
            path = (options.directory or Path()) / text[1:]
            # A pipe can be read only once.
            text = path.read_text() if path.is_file() else ""
        elif not text.startswith(("{", "[")):
            return dict(word.partition("=")[::2] for word in shlex.split(text))
        return yaml.load(text, yaml.BaseLoader)
    except (OSError, ValueError, yaml.YAMLError):
        return None


def _secrets_in(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets_in(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, name)
    elif isinstance(value, str) and _SECRET_NAME.search(name) and not _NOT_THE_SECRET.search(name):
        yield from () if value.lower() in ("true", "false") else (value,)
