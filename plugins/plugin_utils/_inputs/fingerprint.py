"""The input hash: one keyed digest for each thing that a role read, so that a change can be named."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants as C
from ansible import context

from . import role_code
from .sharing import shared


def fingerprint(key: bytes, role: str, read: Mapping[str, Any], look_up: Callable[[str], Any]) -> dict[str, str]:
    """read is what `Inputs` noted. The result maps names, fit to be shown, to digests.

    Ansible's version is none of them: it reaches a host only through the values that it resolves.
    """
    connection, host, port = address(look_up)
    covered = {
        **read,
        "the host's address": f"{connection} {host} {port or 22}",
        "the collection": role_code.digest(role),
        "the key of the state folder": None,
    }
    return {name: _digest((key, name), value) for name, value in covered.items()}


def address(look_up: Callable[[str], Any]) -> tuple[str, str, str]:
    """The connection, the host and the port, which is empty if nothing sets it."""
    host = look_up("ansible_ssh_host") or look_up("ansible_host") or look_up("inventory_hostname")
    port = look_up("ansible_ssh_port") or look_up("ansible_port") or C.DEFAULT_REMOTE_PORT or ""
    connection = look_up("ansible_connection") or context.CLIARGS.get("connection") or "ssh"
    return str(connection).rpartition(".")[2], str(host), str(port)


@shared
def _digest(label: tuple[bytes, str], value: Any) -> str:
    return keyed(*label, _canonical(value))


def keyed(key: bytes, name: str, text: str) -> str:
    content = f"{name}\0{text}".encode(errors="surrogatepass")
    return hashlib.blake2b(content, key=key, digest_size=12).hexdigest()


def _canonical(value: Any) -> str:
    """Equal for values that differ only in the order of their keys. Types count: 1 is neither "1" nor true."""
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{key!r}:{_canonical(item)}" for key, item in value.items())) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, (set, frozenset)):
        return "<" + ",".join(sorted(map(_canonical, value))) + ">"
    return repr(value)
