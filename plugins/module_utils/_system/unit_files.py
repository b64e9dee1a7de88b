"""systemd's unit files, read without asking systemd."""

from __future__ import annotations

import re
from pathlib import Path

from .._core import Host
from .systemd import UNIT_DIR

DIRECTORIES = (UNIT_DIR, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")


def file_of(host: Host, unit: str) -> Path | None:
    return next((path for directory in DIRECTORIES if (path := host.path(f"{directory}/{unit}")).is_file()), None)


def values(host: Host, unit: str, setting: str) -> list[str]:
    """A setting that adds up over the unit and its local drop-ins, and that an empty value clears."""
    found: list[str] = []
    for path in filter(None, (file_of(host, unit), *host.glob(f"{UNIT_DIR}/{unit}.d/*.conf"))):
        text = host.read(path).replace("\\\n", " ")
        for value in re.findall(rf"^[ \t]*{setting}[ \t]*=(.*)", text, re.MULTILINE):
            found = [*found, value.strip()] if value.strip() else []
    return found
