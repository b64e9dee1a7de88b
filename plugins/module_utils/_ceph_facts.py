"""What edpm_ceph_client needs to know of a host."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from . import _state
from ._secret_model import from_xml

SECRETS_DIR = Path("/etc/libvirt/secrets")
_SOCKETS = ("/run/libvirt/virtsecretd-sock", "/run/libvirt/libvirt-sock")


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    made = _state.read_record("secrets").get("secrets", {}).values()
    return {
        "secrets": _ceph_secrets(),
        "deployed": bool(_state.read_record("manifests/ceph"))
        or any(note.get("owner") == "edpm_ceph_client" for note in made),
        "libvirt_listens": any(Path(path).exists() for path in _SOCKETS),
    }


def _ceph_secrets() -> dict[str, str]:
    """Usage names by UUID. They come from the stored definitions, since a survey runs before libvirt is set up."""
    found = {}
    for path in SECRETS_DIR.glob("*.xml"):
        with contextlib.suppress(FileNotFoundError, ElementTree.ParseError):  # libvirt skips such a file too.
            secret = from_xml(path.read_bytes())
            if secret.usage.type == "ceph":
                found[secret.uuid] = secret.usage.name
    return found
