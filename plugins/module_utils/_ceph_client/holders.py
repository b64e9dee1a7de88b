"""Finds the guests that still depend on a Ceph key that is being replaced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._virt.connection import DEFAULT_URI, connect
from .._virt.secret_guests import Guest, names_of, started_at
from .._virt.secret_model import Secret
from .._virt.secrets import Store


def find(users: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    with connect(secrets=True) as connection:
        store = Store(connection, DEFAULT_URI)
        guests = store.guests
    secrets = [(user, store.found[user["uuid"]]) for user in users if user["uuid"] in store.found]
    found = [
        (guest, user["name"], reason)
        for user, secret in secrets
        for guest in guests
        if (reason := _reason(guest, secret, user["retiring"], store.ledger.replaced_at(secret.uuid)))
    ]
    # Such a secret gets no new key. It does not tell its cluster, so the user's id alone decides.
    managed = {reference for _user, secret in secrets for reference in names_of(secret)}
    ids = {user["id"] for user in users}
    found += [
        (guest, f"client.{user}", f"logs in with the secret {reference[1]}, which the role does not manage")
        for guest in guests
        for user, reference in sorted(guest.logins)
        if user in ids and reference not in managed
    ]
    return [{"guest": guest.name, "uuid": guest.uuid, "user": user, "reason": why} for guest, user, why in found]


def _reason(guest: Guest, secret: Secret, retiring: bool, replaced_at: float | None) -> str | None:
    """QEMU is handed a key once, and keeps it for as long as it has the disk open."""
    if not guest.runs_with(secret):
        return "defined with a retiring user" if retiring and guest.needs(secret) else None
    if retiring:
        return "running as a retiring user"
    if replaced_at is not None and (started_at(guest) or 0) <= replaced_at:
        return "running since before the key was replaced"
    return None
