"""Finds the guests that still depend on a Ceph key that is being replaced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core import Host
from .._virt.secret_guests import Guest, names_of, started_at
from .._virt.secret_model import Secret
from .._virt.secrets import open_system_store
from .wanted import User


@dataclass(frozen=True)
class Holder:
    guest: str
    uuid: str
    user: str
    reason: str


def find(host: Host, users: Sequence[User]) -> Iterator[Holder]:
    with open_system_store(host) as store:
        guests = store.guests
    secrets = {user: store.found[user.uuid] for user in users if user.uuid in store.found}
    for user, secret in secrets.items():
        for guest in guests:
            if reason := _reason(host, guest, secret, user.retiring, store.records.replaced_at(secret.uuid)):
                yield Holder(guest.name, guest.uuid, user.full_name, reason)
    # Any other secret gets no new key. It does not tell its cluster, so the user's name alone decides.
    managed = {reference for secret in secrets.values() for reference in names_of(secret)}
    names = {user.name for user in users}
    for guest in guests:
        for name, reference in sorted(guest.logins):
            if name in names and reference not in managed:
                reason = f"logs in with the secret {reference[1]}, which the role does not manage"
                yield Holder(guest.name, guest.uuid, f"client.{name}", reason)


def _reason(host: Host, guest: Guest, secret: Secret, retiring: bool, replaced_at: float | None) -> str | None:
    """QEMU is handed a key once, and keeps it for as long as it has the disk open."""
    if not guest.runs_with(secret):
        return "defined with a retiring user" if retiring and guest.needs(secret) else None
    if retiring:
        return "running as a retiring user"
    if replaced_at is not None and started_at(host, guest) <= replaced_at:
        return "running since before the key was replaced"
    return None
