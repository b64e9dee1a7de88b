"""What edpm_libvirt needs to know of a host."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from .._core import Host
from .._system import selinux, systemd, unit_files
from .wanted import DAEMONS, HELPERS

_HOST_UUID = re.compile(r"""^[ \t]*host_uuid[ \t]*=[ \t]*["']([0-9a-fA-F-]{32,36})["']""", re.MULTILINE)
_LISTEN_FLAG = re.compile(r"""^[ \t]*LIBVIRTD_ARGS=[^#\n]*(?<![\w-])(--listen|-l)\b""", re.MULTILINE)
_LABEL = re.compile(r"<seclabel type='(?:dynamic|static)' model='(selinux|apparmor)'")


@dataclass(frozen=True)
class Facts:
    units: list[str]
    machine_id: str
    blocked_sockets: Collection[str] = ()
    lockd_plugin: bool = False
    host_uuid: str | None = None
    security_driver: str | None = None
    guest_labels: Collection[str] = ()  # The security drivers that running guests are under.
    listen_flag: str | None = None  # The file that passes --listen to libvirtd.


def gather(host: Host) -> Facts:
    packaged = (directory for directory in unit_files.DIRECTORIES if directory != systemd.UNIT_DIR)
    names = {path.name for directory in packaged for path in host.glob(f"{directory}/*virt*")}
    units = sorted(name for name in names if re.split(r"[-.]", name)[0] in DAEMONS)
    uuids = (match[1] for daemon in DAEMONS if (match := _HOST_UUID.search(host.read(f"/etc/libvirt/{daemon}.conf"))))
    environments = ("/etc/default/libvirtd", "/etc/sysconfig/libvirtd")
    return Facts(
        units=units,
        machine_id=host.read("/etc/machine-id").strip(),
        blocked_sockets=_blocked_sockets(host, units),
        lockd_plugin=any(host.glob(f"/usr/{lib}/libvirt/lock-driver/lockd.so") for lib in ("lib*", "lib/*")),
        # libvirt refuses a UUID of one repeated digit.
        host_uuid=next((uuid for uuid in uuids if len(set(uuid.replace("-", ""))) > 1), None),
        security_driver=security_driver(host),
        guest_labels=sorted(set(_LABEL.findall("".join(map(host.read, host.glob("/run/libvirt/qemu/*.xml")))))),
        listen_flag=next((path for path in environments if _LISTEN_FLAG.search(host.read(path))), None),
    )


def _blocked_sockets(host: Host, units: Collection[str]) -> list[str]:
    """Sockets that cannot start before the next boot, because their daemon runs and is never stopped."""
    closed = {
        socket: f"{daemon}.service"
        for daemon in HELPERS
        if (socket := f"{daemon}-admin.socket") in units and not host.path(f"/run/libvirt/{daemon}-admin-sock").exists()
    }
    if not systemd.is_running(host):
        return []
    shown = systemd.Systemd(host).show([*closed, *closed.values()])
    return [socket for socket, service in closed.items() if shown[service].active and not shown[socket].active]


def security_driver(host: Host) -> str | None:
    if selinux.is_on(host):
        return "selinux"
    active = host.path("/sys/kernel/security/apparmor/profiles").exists()
    return "apparmor" if active and host.which("apparmor_parser") else None
