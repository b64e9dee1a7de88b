"""What libvirt cannot tell of a secret: who made it, what a private one holds, and when its value was replaced."""

from __future__ import annotations

import hashlib
import hmac
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .._core import records as _state
from .._host.kernel import boot_id
from .secret_model import Secret

STORE = Path("/etc/libvirt/secrets")


def now() -> tuple[str, float]:
    """This boot, and the seconds since it. Setting the clock changes neither."""
    return boot_id(), time.clock_gettime(time.CLOCK_BOOTTIME)


def stored_notes(name: str = "secrets") -> dict[str, dict[str, Any]]:
    return dict(_state.read_record(name).get("secrets", {}))


class Ledger:
    """Notes by UUID. A note lapses with its secret, so that it never passes to another under the same UUID."""

    def __init__(self, uri: str, found: Mapping[str, Secret]) -> None:
        parts = urlsplit(uri)
        self._local = not parts.netloc and parts.path == "/system"
        self._name = "secrets" if self._local else f"secrets-{hashlib.sha256(uri.encode()).hexdigest()[:16]}"
        self._notes = {
            uuid: note
            for uuid, note in stored_notes(self._name).items()
            if uuid in found and note["usage"] == list(found[uuid].usage)
        }

    def save(self) -> None:
        if self._notes or stored_notes(self._name):
            _state.write_record(self._name, {"secrets": self._notes})

    def owner(self, uuid: str) -> str | None:
        return self._notes.get(uuid, {}).get("owner")

    def owned_by(self, owner: str) -> list[str]:
        return [uuid for uuid in self._notes if self.owner(uuid) == owner]

    def note_made(self, secret: Secret, owner: str) -> None:
        self._note(secret)["owner"] = owner

    def forget(self, secret: Secret) -> None:
        self._notes.pop(secret.uuid, None)

    def note_replaced(self, secret: Secret) -> None:
        note = self._note(secret)
        note["replaced"] = list(now())
        note.pop("digest", None)

    def note_value(self, secret: Secret, value: bytes) -> None:
        salt = os.urandom(16).hex()
        self._note(secret).update(salt=salt, digest=self._digest(secret, salt, value))

    def holds(self, secret: Secret, value: bytes) -> bool:
        note = self._notes.get(secret.uuid, {})
        return "digest" in note and hmac.compare_digest(note["digest"], self._digest(secret, note["salt"], value))

    def replaced_at(self, uuid: str) -> float | None:
        """The seconds after boot at which the value was last replaced, or None if that was not in this boot."""
        boot, seconds = self._notes.get(uuid, {}).get("replaced", (None, 0))
        return float(seconds) if boot == now()[0] else None

    def _note(self, secret: Secret) -> dict[str, Any]:
        return self._notes.setdefault(secret.uuid, {"usage": list(secret.usage)})

    def _digest(self, secret: Secret, salt: str, value: bytes) -> str:
        """Covers the time of libvirt's file too, unread, so that a value set by someone else does not pass for ours."""
        stamp = [path.stat().st_mtime_ns for path in self._value_files(secret)]
        return hmac.new(salt.encode(), f"{stamp}".encode() + value, "sha256").hexdigest()

    def _value_files(self, secret: Secret) -> list[Path]:
        if not self._local:
            return []
        if (plain := STORE / f"{secret.uuid}.base64").exists():
            return [plain]
        return sorted(path for path in STORE.glob(f"{secret.uuid}.*") if path.suffix != ".xml")
