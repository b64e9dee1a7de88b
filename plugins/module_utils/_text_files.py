"""Reads a host's text files, however someone saved them."""

from __future__ import annotations

from pathlib import Path


def text_of(path: str | Path) -> str:
    """Empty if there is no such file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return ""
