"""What edpm_libvirt needs to know of a host."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._system import systemd as _systemd
from .._text_files import text_of

_UNIT_DIRS = ("/usr/lib/systemd/system", "/lib/systemd/system", "/usr/local/lib/systemd/system")
_HOST_UUID = re.compile(r"""^[ \t]*host_uuid[ \t]*=[ \t]*["']([0-9a-fA-F-]{32,36})["']""", re.MULTILINE)
_LISTEN_FLAG = re.compile(r"""^[ \t]*LIBVIRTD_ARGS=[^#\n]*(?<![\w-])(--listen|-l)\b""", re.MULTILINE)
_LABEL = re.compile(r"<seclabel type='(?:dynamic|static)' model='(selinux|apparmor)'")


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    daemons = question["daemons"]
    files = {path.name for folder in _UNIT_DIRS for path in Path(folder).glob("*virt*")}
    units = sorted(name for name in files if re.split(r"[-.]", name)[0] in daemons)
    guests = "".join(map(text_of, Path("/run/libvirt/qemu").glob("*.xml")))
    environments = ("/etc/default/libvirtd", "/etc/sysconfig/libvirtd")
    return {
        "units": units,
        "blocked_sockets": _blocked_sockets(module, units),
        "host_uuid": _host_uuid(daemons),
        "machine_id": text_of("/etc/machine-id").strip(),
        "security_driver": security_driver(),
        "guest_labels": sorted(set(_LABEL.findall(guests))),
        "listen_flag": next((path for path in environments if _LISTEN_FLAG.search(text_of(path))), None),
    }


def _blocked_sockets(module: Any, units: Sequence[str]) -> list[str]:
    """Sockets that cannot start before the next boot, because their daemon runs and is never stopped."""
    pairs = {f"{daemon}-admin.socket": f"{daemon}.service" for daemon in ("virtlogd", "virtlockd")}
    closed = [name for name in pairs if name in units and not Path("/run/libvirt", name[:-7] + "-sock").exists()]
    if not closed or not _systemd.is_running():
        return []
    shown = _systemd.Systemd(module).show([*closed, *(pairs[name] for name in closed)])
    return [name for name in closed if shown[pairs[name]].active and not shown[name].active]


def _host_uuid(daemons: Sequence[str]) -> str | None:
    for daemon in daemons:
        match = _HOST_UUID.search(text_of(f"/etc/libvirt/{daemon}.conf"))
        if match and len(set(match[1].replace("-", ""))) > 1:  # libvirt refuses a UUID of one repeated digit.
            return match[1]
    return None


def security_driver() -> str | None:
    if os.path.exists("/sys/fs/selinux/enforce"):
        return "selinux"
    parser = shutil.which("apparmor_parser", path="/usr/sbin:/sbin")
    return "apparmor" if parser and os.path.exists("/sys/kernel/security/apparmor/profiles") else None
