"""What libvirt cannot tell of a secret: who made it, what a private one holds, and when its value was replaced."""

from __future__ import annotations

import hashlib
import hmac
import os
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from .._core import Host
from .._core.records import Record
from .secret_files import SECRETS_DIR
from .secret_model import Secret


class SecretRecords:
    """One for each UUID. It lapses with its secret, so that it never passes to another under the same UUID."""

    def __init__(self, host: Host, uri: str, found: Mapping[str, Secret]) -> None:
        parts = urlsplit(uri)
        self._host, self._local = host, not parts.netloc and parts.path == "/system"
        self._name = "secrets" if self._local else f"secrets-{hashlib.sha256(uri.encode()).hexdigest()[:16]}"
        stored: dict[str, Record] = host.records.read(self._name).get("secrets", {})
        self._records = {
            uuid: record
            for uuid, record in stored.items()
            if uuid in found and record["usage"] == list(found[uuid].usage)
        }
        self.some_lapsed = self._records != stored

    def save(self) -> None:
        if self._records or self._host.records.read(self._name):
            self._host.records.write(self._name, {"secrets": self._records})

    def owner(self, uuid: str) -> str | None:
        return self._records.get(uuid, {}).get("owner")

    def owned_by(self, owner: str) -> list[str]:
        return [uuid for uuid in self._records if self.owner(uuid) == owner]

    def note_made(self, secret: Secret, owner: str) -> None:
        self._of(secret)["owner"] = owner

    def forget(self, secret: Secret) -> None:
        self._records.pop(secret.uuid, None)

    def note_replaced(self, secret: Secret) -> None:
        """By the boot and the seconds since it, as setting the clock changes neither."""
        self._of(secret)["replaced"] = [self._host.boot_id(), time.clock_gettime(time.CLOCK_BOOTTIME)]
        self._of(secret).pop("digest", None)

    def note_value(self, secret: Secret, value: bytes) -> None:
        salt = os.urandom(16).hex()
        self._of(secret).update(salt=salt, digest=self._digest(secret, salt, value))

    def holds(self, secret: Secret, value: bytes) -> bool:
        record = self._records.get(secret.uuid, {})
        return "digest" in record and hmac.compare_digest(record["digest"], self._digest(secret, record["salt"], value))

    def replaced_at(self, uuid: str) -> float | None:
        """The seconds after boot at which the value was last replaced, or None if that was not in this boot."""
        boot, seconds = self._records.get(uuid, {}).get("replaced", (None, 0))
        return float(seconds) if boot == self._host.boot_id() else None

    def _of(self, secret: Secret) -> Record:
        return self._records.setdefault(secret.uuid, {"usage": list(secret.usage)})

    def _digest(self, secret: Secret, salt: str, value: bytes) -> str:
        """Covers the time of libvirt's file too, unread, so that a value set by someone else does not pass for ours."""
        plain = self._host.path(f"{SECRETS_DIR}/{secret.uuid}.base64")
        paths = [plain] if plain.exists() else self._host.glob(f"{SECRETS_DIR}/{secret.uuid}.*")
        stamp = [path.stat().st_mtime_ns for path in paths if self._local and path.suffix != ".xml"]
        return hmac.new(salt.encode(), f"{stamp}".encode() + value, "sha256").hexdigest()
