"""What edpm_ceph_client needs to know of a host."""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .. import _files_standing
from .._core import records as _state
from .._nova import account as _nova_account
from .._nova import existing as _nova_former
from .._virt.secret_model import from_xml
from .._virt.secret_records import STORE, stored_notes

_SOCKETS = ("/run/libvirt/virtsecretd-sock", "/run/libvirt/libvirt-sock")


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    made = [uuid for uuid, note in stored_notes().items() if note.get("owner") == "edpm_ceph_client"]
    return {
        "secrets": _ceph_secrets(),
        "deployed": bool(made or _state.read_record("manifests/ceph")),
        "made": made,
        # A key is 128 random bits or more, so its digest gives nothing away.
        "keyrings": {
            str(path): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in Path("/etc/ceph").glob("*.client.*.keyring")
            if path.is_file()
        },
        "files": _files_standing.on_host("ceph"),
        "libvirt_listens": any(Path(path).exists() for path in _SOCKETS),
        "nova_owns_keyrings": _nova_owns_keyrings(),
    }


def _nova_owns_keyrings() -> bool:
    """An adopted nova-compute is not in the group ceph. It runs on until its own role, and again after a rollback."""
    if not (account := _nova_account.on_host()):
        return False
    ours = [Path(path) for path in _state.read_record("manifests/ceph") if path.endswith(".keyring")]
    if any(path.exists() and path.stat().st_uid == account.pw_uid for path in ours):
        return True
    return (former := _nova_former.find()) is not None and former.program is not None


def _ceph_secrets() -> dict[str, str]:
    """Usage names by UUID. They come from the stored definitions, since a survey runs before libvirt is set up."""
    found = {}
    for path in STORE.glob("*.xml"):
        with contextlib.suppress(FileNotFoundError, ElementTree.ParseError):  # libvirt skips such a file too.
            secret = from_xml(path.read_bytes())
            if secret.usage.type == "ceph":
                found[secret.uuid] = secret.usage.name
    return found
