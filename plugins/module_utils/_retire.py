"""Takes a host out of the cloud for good: stops nova-compute, and removes its credentials and its identity."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ._core import records as _state
from ._core.errors import OperatorError
from ._host import kernel
from ._nova import container as _nova_container
from ._nova import existing as _nova_former
from ._nova import unit as _nova_unit
from ._nova.identity import BESIDE_CONFIG
from ._system import systemd as _systemd
from ._virt.connection import binding, connect

NOVA_UNITS = (*_nova_former.PACKAGE_UNITS, _nova_container.UNIT)
_LISTENERS = ("libvirtd", "virtproxyd")
_SASL_DATABASE = "/etc/libvirt/passwd.db"
# The job goes last: it tells a later run which providers were this host's.
_RECORDS = ("nova/release", "nova/zone", "nova/identity", "libvirt/login", "reboot/job", "reboot/round", "scale_in/job")
_OTHERS = (
    "etc/nova/**/*.conf", "etc/ceph/*keyring",
    "var/lib/openstack/**/*nova*.conf", "var/lib/openstack/**/*keyring", "var/lib/openstack/**/tls.key",
)  # fmt: skip
_CREDENTIAL = re.compile(rb"^\s*(password|key)\s*=[ \t]*\S|^[^#\n]*://[^/\s]*:[^/\s]*@|PRIVATE KEY", re.MULTILINE)


def stop_nova(module: Any) -> list[str]:
    statuses = _nova_unit.observe(module, NOVA_UNITS) if _systemd.is_running() else {}
    units = [unit for unit, status in statuses.items() if not status.at_rest]
    if module.check_mode:
        return [f"stop and disable {unit}" for unit in units]
    if units:
        _systemd.systemctl(module, "disable", "--now", *units)
    if running := _nova_former.running():
        raise OperatorError(
            f"nova-compute runs as process {running[0].pid}, outside the units that are known here, and would register "
            "anew. Stop it for good, and run again."
        )
    return [f"stopped and disabled {unit}" for unit in units]


def wipe(module: Any, compute_id: Path) -> dict[str, Any]:
    """Manifests stay, and so does the drop-in that keeps nova-compute from starting with the package's own files."""
    verb = "remove" if module.check_mode else "removed"
    secret = _secret_files()
    done = [f"{verb} the libvirt secret {name}" for name in _remove_secrets(module.check_mode)]
    done += _stop_listening(module)
    paths = [*secret, compute_id, BESIDE_CONFIG]
    paths += [kernel.at(_SASL_DATABASE)] * bool(_state.read_record("libvirt/login"))
    paths += [path for path in _backups() if _holds_credential(path) or _original_of(path) in secret]
    for path in paths:
        if _remove(path, module.check_mode):
            done.append(f"{verb} {path}")
    for name in _RECORDS:
        _remove(_state.STATE_DIR / f"{name}.json", module.check_mode)
    others = [path for pattern in _OTHERS for path in sorted(kernel.ROOT.glob(pattern)) if path not in secret]
    left = ", ".join(str(path) for path in others if _holds_credential(path))
    return {"done": done, "notes": [f"The collection did not write these, and left them: {left}."] * bool(left)}


def _secret_files() -> list[Path]:
    """The files that the roles wrote and marked as secret, and the one that lets peers log in."""
    return [
        Path(path)
        for manifest in sorted(_state.STATE_DIR.glob("manifests/*.json"))
        for path, noted in _state.read_record(f"manifests/{manifest.stem}").items()
        if noted.get("secret") or path.endswith("/.ssh/authorized_keys")
    ]


def _backups() -> list[Path]:
    return sorted(path for path in (_state.STATE_DIR / "backups").rglob("*") if path.is_file())


def _original_of(backup: Path) -> Path:
    return Path("/", backup.relative_to(_state.STATE_DIR / "backups"))


def _holds_credential(path: Path) -> bool:
    return path.is_file() and bool(_CREDENTIAL.search(path.read_bytes()))


def _remove(path: Path, check_mode: bool) -> bool:
    present = [name for name in (_state.staged_name(path), path) if os.path.lexists(name)]
    for name in () if check_mode else present:
        name.unlink()
        _state.sync_folder(name.parent)
    return bool(present)


def _remove_secrets(check_mode: bool) -> list[str]:
    """All of Ceph's, since one that was adopted holds a key too. No guest is left that could need one."""
    if not any(kernel.at("/etc/libvirt/secrets").glob("*.xml")):
        return []
    with connect(secrets=True) as connection:
        secrets = [
            item for item in connection.listAllSecrets() if item.usageType() == binding().VIR_SECRET_USAGE_TYPE_CEPH
        ]
        names = [secret.UUIDString() for secret in secrets]
        for secret in () if check_mode else secrets:
            secret.undefine()
    return names


def _stop_listening(module: Any) -> list[str]:
    """A daemon with a TLS socket and no key does not start, and one that runs still has the key in its memory."""
    if not _systemd.is_running():
        return []
    systemd = _systemd.Systemd(module)
    units = systemd.show(f"{daemon}-{kind}.socket" for daemon in _LISTENERS for kind in ("tls", "tcp"))
    sockets = [name for name, unit in units.items() if unit.active or _systemd.links_to(name)]
    if sockets and not module.check_mode:
        systemd.do("stop", {*sockets, *(f"{name.rpartition('-')[0]}.service" for name in sockets)})
        for link in (link for name in sockets for link in _systemd.links_to(name)):
            link.unlink()
        systemd.reload_units()
    return [f"{'close' if module.check_mode else 'closed'} {name}" for name in sockets]
