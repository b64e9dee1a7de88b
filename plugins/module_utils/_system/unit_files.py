"""systemd's unit files, read without asking systemd."""

from __future__ import annotations

import re
from pathlib import Path

from .._host.kernel import at

LOCAL = "/etc/systemd/system"
_FOLDERS = (LOCAL, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")


def file_of(unit: str) -> Path | None:
    return next((path for folder in _FOLDERS if (path := at(f"{folder}/{unit}")).is_file()), None)


def values(unit: str, setting: str) -> list[str]:
    """A setting that adds up over the unit and its local drop-ins, and that an empty value clears."""
    found: list[str] = []
    for path in filter(None, (file_of(unit), *sorted(at(LOCAL).glob(f"{unit}.d/*.conf")))):
        text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\\\n", " ")
        for value in re.findall(rf"^[ \t]*{setting}[ \t]*=(.*)", text, re.MULTILINE):
            found = [*found, value.strip()] if value.strip() else []
    return found
