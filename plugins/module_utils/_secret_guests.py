"""Which guests refer to which secrets."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ._libvirt_connection import binding
from ._secret_model import Secret

Reference = tuple[str, str]


@dataclass(frozen=True)
class Guest:
    """live is what a running guest refers to now, and stored what it will refer to at its next start."""

    name: str
    uuid: str
    live: frozenset[Reference]
    stored: frozenset[Reference]

    def runs_with(self, secret: Secret) -> bool:
        return not self.live.isdisjoint(_names(secret))

    def needs(self, secret: Secret) -> bool:
        return self.runs_with(secret) or not self.stored.isdisjoint(_names(secret))


def _names(secret: Secret) -> tuple[Reference, Reference]:
    return ("uuid", secret.uuid), ("usage", secret.usage.name)


def references(xml: str) -> frozenset[Reference]:
    """Disks, their backing chains and host devices have a secret element. A TPM has an attribute."""
    root = ElementTree.fromstring(xml)
    pairs = [(kind, element.get(kind)) for element in root.iter("secret") for kind in ("uuid", "usage")]
    pairs += [("uuid", element.get("secret")) for element in root.iter("encryption")]
    return frozenset((kind, name) for kind, name in pairs if name)


def observe(connection: Any) -> list[Guest]:
    libvirt, guests = binding(), []
    for domain in connection.listAllDomains():
        try:
            live = references(domain.XMLDesc(0)) if domain.ID() >= 0 else frozenset()
            stored = references(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE))
        except libvirt.libvirtError as error:
            if error.get_error_code() != libvirt.VIR_ERR_NO_DOMAIN:
                raise
        else:
            guests.append(Guest(domain.name(), domain.UUIDString(), live, stored))
    return sorted(guests, key=lambda guest: guest.name)


def started_at(guest: Guest) -> float | None:
    """The seconds after boot at which the guest's QEMU started, or None if its process cannot be found."""
    try:
        pid = int(Path(f"/run/libvirt/qemu/{guest.name}.pid").read_text())
        after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
    except (OSError, ValueError):
        return None
    return int(after_name.split()[19]) / os.sysconf("SC_CLK_TCK")
