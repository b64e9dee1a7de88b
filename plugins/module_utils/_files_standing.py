"""Lets the survey show that a batch of files is as wanted, which spares the round trip that would find the same.

Only for batches whose content cannot be guessed from its digest, and that owe no refresh.
"""

from __future__ import annotations

import grp
import hashlib
import pwd
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._core import records as _state


def on_host(batch: str) -> dict[str, list[Any]] | None:
    """The files of the batch's manifest. None if one cannot be described, or a killed run left a staged copy."""
    found = {}
    try:
        for name, noted in _state.read_record(f"manifests/{batch}").items():
            path = Path(name)
            if _state.staged_name(path).exists():
                return None
            status = path.stat()
            owner, group = pwd.getpwuid(status.st_uid).pw_name, grp.getgrgid(status.st_gid).gr_name
            found[name] = _facets(path.read_bytes(), stat.S_IMODE(status.st_mode), owner, group, noted)
    except (OSError, KeyError):
        return None
    return found


def once_synced(files: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """If on_host gives this, a sync of these files has nothing to do."""
    return {
        item["path"]: _facets(
            item["content"].encode(),
            int(item.get("mode", "0644"), 8),
            item.get("owner", "root"),
            item.get("group", "root"),
            item,
        )
        for item in files
    }


def _facets(content: bytes, mode: int, owner: str, group: str, noted: Mapping[str, Any]) -> list[Any]:
    return [
        hashlib.sha256(content).hexdigest(),
        mode,
        owner,
        group,
        noted.get("secret", False),
        [*noted.get("notify", ())],
    ]
