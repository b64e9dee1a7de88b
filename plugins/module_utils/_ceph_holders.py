"""Finds the guests that still depend on a Ceph key that is being replaced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._libvirt_connection import DEFAULT_URI, connect
from ._secret_guests import Guest, started_at
from ._secret_model import Secret
from ._secrets import Store


def find(users: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    with connect() as connection:
        store = Store(connection, DEFAULT_URI)
        return [
            {"guest": guest.name, "uuid": guest.uuid, "user": user["name"], "reason": reason}
            for user in users
            if (secret := store.found.get(user["uuid"]))
            for guest in store.guests
            if (reason := _reason(guest, secret, user["retiring"], store.ledger.replaced_at(secret.uuid)))
        ]


def _reason(guest: Guest, secret: Secret, retiring: bool, replaced_at: float | None) -> str | None:
    """QEMU is handed a key once, and keeps it for as long as it has the disk open."""
    if not guest.runs_with(secret):
        return "defined with a retiring user" if retiring and guest.needs(secret) else None
    if retiring:
        return "running as a retiring user"
    if replaced_at is not None and (started_at(guest) or 0) <= replaced_at:
        return "running since before the key was replaced"
    return None
