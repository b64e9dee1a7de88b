"""Which guests refer to which secrets."""

import os
from dataclasses import dataclass
from xml.etree import ElementTree

from .._core import Host
from .connection import Connection, binding, ignoring
from .secret_model import Secret

Reference = tuple[str, str]


@dataclass(frozen=True)
class Guest:
    """live is what a running guest refers to now, and stored what it will refer to at its next start.

    logins has the Ceph users of both, each with the reference to its secret.
    """

    name: str
    uuid: str
    live: frozenset[Reference]
    stored: frozenset[Reference]
    logins: frozenset[tuple[str, Reference]]

    def runs_with(self, secret: Secret) -> bool:
        return not self.live.isdisjoint(names_of(secret))

    def needs(self, secret: Secret) -> bool:
        return self.runs_with(secret) or not self.stored.isdisjoint(names_of(secret))


def names_of(secret: Secret) -> tuple[Reference, Reference]:
    return ("uuid", secret.uuid), ("usage", secret.usage.name)


def references(root: ElementTree.Element) -> frozenset[Reference]:
    """Disks, their backing chains and host devices have a secret element. A TPM has an attribute."""
    pairs = [(kind, element.get(kind)) for element in root.iter("secret") for kind in ("uuid", "usage")]
    pairs += [("uuid", element.get("secret")) for element in root.iter("encryption")]
    return frozenset((kind, name) for kind, name in pairs if name)


def _logins(root: ElementTree.Element) -> frozenset[tuple[str, Reference]]:
    auths = root.iterfind(".//auth/secret[@type='ceph']/..")
    return frozenset((auth.get("username", ""), reference) for auth in auths for reference in references(auth))


def observe(connection: Connection) -> list[Guest]:
    guests = []
    for domain in connection.listAllDomains():
        with ignoring("NO_DOMAIN"):
            live = ElementTree.fromstring(domain.XMLDesc(0) if domain.ID() >= 0 else "<domain/>")
            stored = ElementTree.fromstring(domain.XMLDesc(binding().VIR_DOMAIN_XML_INACTIVE))
            logins = _logins(live) | _logins(stored)
            guests.append(Guest(domain.name(), domain.UUIDString(), references(live), references(stored), logins))
    return sorted(guests, key=lambda guest: guest.name)


def started_at(host: Host, guest: Guest) -> float:
    """The seconds after boot at which the guest's QEMU started, or 0 if its process cannot be found."""
    try:
        pid = int(host.read(f"/run/libvirt/qemu/{guest.name}.pid"))
        after_name = host.path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
    except (OSError, ValueError):
        return 0
    return int(after_name.split()[19]) / os.sysconf("SC_CLK_TCK")
