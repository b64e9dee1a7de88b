"""Finds an installed kernel that is newer than the one that runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from .._core import Host

_RELEASE = re.compile(r"(\d+\.\d+[\d.]*)(?:-(\d[\d.]*))?(.*)")
_ARCHITECTURE = re.compile(r"amd64|arm64|x86_64|aarch64|ppc64(le|el)|s390x|riscv64")
_NOT_FLAVOURS = frozenset(("deb", "bpo", "el", "fc"))


def newer(host: Host) -> str | None:
    installed = [path.name.removeprefix("vmlinuz-") for path in host.glob("/boot/vmlinuz-*")]
    return newest_after(os.uname().release, installed)


def newest_after(running: str, installed: Iterable[str]) -> str | None:
    """The newest release that is newer than the running one, and of its flavour: a debug kernel is no upgrade."""
    if not (now := _parsed(running)):
        return None
    later = [
        (other[1], release)
        for release in installed
        if (other := _parsed(release)) and other[0] == now[0] and other[1] > now[1]
    ]
    return max(later)[1] if later else None


def _parsed(release: str) -> tuple[list[str], list[list[int]]] | None:
    if not (match := _RELEASE.fullmatch(_ARCHITECTURE.sub("", release))):
        return None
    flavour = [word for word in re.findall(r"[a-z]+", match[3]) if word not in _NOT_FLAVOURS]
    return flavour, [[int(number) for number in re.findall(r"\d+", part or "")] for part in match.groups()]
