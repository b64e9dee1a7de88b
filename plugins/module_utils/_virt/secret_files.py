"""The files in which libvirt keeps its secrets, for a host whose libvirt is not set up yet. It loads them at start."""

from __future__ import annotations

import base64
import contextlib
from xml.etree import ElementTree

from .._core import Host, atomic
from .._system import files, processes
from .guests import any_running
from .secret_model import Secret, from_xml, to_xml

SECRETS_DIR = "/etc/libvirt/secrets"


def definitions(host: Host) -> dict[str, Secret]:
    found = []
    for path in host.glob(f"{SECRETS_DIR}/*.xml"):
        with contextlib.suppress(FileNotFoundError, ElementTree.ParseError):  # libvirt skips such a file too.
            found.append(from_xml(path.read_bytes()))
    return {secret.uuid: secret for secret in found}


def libvirt_listens(host: Host) -> bool:
    return any(host.path(f"/run/libvirt/{name}-sock").exists() for name in ("virtsecretd", "libvirt"))


def usable(host: Host) -> bool:
    """Not if a daemon would miss a change, a guest may need a secret, or libvirt has encrypted a value."""
    return not (
        libvirt_listens(host)
        or processes.named(host, "libvirtd", "virtsecretd")
        or any_running(host)
        or host.glob("/etc/libvirt/qemu/*.xml")
        or any(path.suffix not in (".xml", ".base64") for path in host.glob(f"{SECRETS_DIR}/[0-9a-f]*"))
    )


class Directory:
    """Has the methods of libvirt's connection that a Store calls."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def listAllDomains(self) -> list[object]:
        return []

    def listAllSecrets(self) -> list[_Handle]:
        return [_Handle(self._host, secret) for secret in definitions(self._host).values()]

    def secretDefineXML(self, xml: str) -> _Handle:
        handle = _Handle(self._host, from_xml(xml))
        files.make_parents(handle.definition.parent)
        handle.definition.parent.mkdir(mode=0o700, exist_ok=True)
        atomic.write(handle.definition, xml.encode())
        return handle


class _Handle:
    def __init__(self, host: Host, secret: Secret) -> None:
        self._host, self._secret = host, secret
        self.definition, self._value = (host.path(f"{SECRETS_DIR}/{secret.uuid}.{end}") for end in ("xml", "base64"))

    def XMLDesc(self) -> str:
        return to_xml(self._secret)

    def value(self) -> bytes:
        with contextlib.suppress(ValueError):
            return base64.b64decode(self._host.read(self._value))
        return b""

    def setValue(self, value: bytes) -> None:
        atomic.write(self._value, base64.b64encode(value))

    def undefine(self) -> None:
        self._value.unlink(missing_ok=True)
        self.definition.unlink()
