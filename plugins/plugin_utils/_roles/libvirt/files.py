"""The daemons' configuration files, qemu.conf, and the drop-ins that go with them."""

from __future__ import annotations

import re
import uuid
from collections.abc import Mapping
from typing import Any

from ....module_utils._core.errors import OperatorError
from ....module_utils._libvirt.configure import UNITS_REFRESH
from ....module_utils._virt.connection import DEFAULT_URI
from ..catalog import Host
from . import tls as _libvirt_tls
from .conf import Value, render
from .daemons import ALL, HELPERS, LISTENERS, LOCAL_SOCKETS, MONOLITH, Layout
from .settings import Settings

File = dict[str, Any]

HEADER = "# Written by edpm.compute.\n"
PORTS: dict[str, Value] = {
    "remote_display_port_min": 5900,
    "remote_display_port_max": 6923,
    "migration_port_min": 61152,
    "migration_port_max": 61215,
}
_MODES = {
    "": ("unix_sock_rw_perms", "0660"),
    "-ro": ("unix_sock_ro_perms", "0666"),
    "-admin": ("unix_sock_admin_perms", "0600"),
}
_NOVA_UNITS = "nova-compute.service openstack-nova-compute.service edpm_nova_compute.service"


def unit_file(name: str, content: str) -> File:
    return {"path": f"/etc/systemd/system/{name}", "content": HEADER + content, "notify": [UNITS_REFRESH]}


def daemon_files(settings: Settings, layout: Layout, host: Host) -> list[File]:
    """Both modes get their files, so that a change of mode finds them ready and removes none."""
    host_uuid = _host_uuid(settings, host.facts["edpm_libvirt"])
    files = []
    for daemon in _present(layout):
        chosen = settings.config[daemon]
        ours: dict[str, Value] = {}
        if daemon not in HELPERS and "host_uuid_source" not in chosen:
            ours["host_uuid"] = host_uuid
        if daemon not in HELPERS and settings.manage_services:
            # The sockets' group decides, which unlike polkit also works for a Nova in a container.
            ours["auth_unix_ro"] = "none"
            if int(str(chosen.get("unix_sock_rw_perms", "0")), 8) & 0o002 == 0:
                ours["auth_unix_rw"] = "none"
        if daemon in LISTENERS:
            ours.update(_libvirt_tls.DAEMON_SETTINGS if settings.tls else {})
            ours.update({"auth_tcp": "none"} if "tcp" in settings.ports else {})
        values = {name: value for name, value in {**ours, **chosen}.items() if not name.startswith("unix_sock_")}
        files.append({"path": f"/etc/libvirt/{daemon}.conf", "content": render(values), "notify": [daemon]})
    return files


def _present(layout: Layout) -> list[str]:
    return [daemon for daemon in ALL if f"{daemon}.socket" in layout.units]


def _host_uuid(settings: Settings, facts: Mapping[str, Any]) -> str:
    """Boards share SMBIOS UUIDs and clones share machine ids, and libvirt will not migrate between equal UUIDs."""
    fresh = uuid.uuid5(uuid.NAMESPACE_DNS, f"{facts['machine_id']}.{settings.name}")
    return settings.host_uuid or facts["host_uuid"] or str(fresh)


def qemu_settings(settings: Settings, host: Host) -> dict[str, Value]:
    facts = host.facts["edpm_libvirt"]
    driver = facts["security_driver"] if settings.security_driver == "auto" else settings.security_driver
    if driver not in ("none", facts["security_driver"]):
        raise OperatorError(
            f"edpm_libvirt_security_driver is {driver}, which is not active on this host. Turn it on, or use auto."
        )
    values = {
        **PORTS,
        **({"security_driver": driver} if driver else {}),
        **(_libvirt_tls.QEMU_SETTINGS if settings.tls else {}),
        **settings.config["qemu"],
    }
    for label in facts["guest_labels"]:
        if label not in str(values.get("security_driver", label)):
            raise OperatorError(
                f"Guests on this host run under {label}, and libvirt could not take them back without it. "
                "Move them away before you change the security driver. Nothing was changed."
            )
    return values


def qemu_file(values: Mapping[str, Value]) -> File:
    return {
        "path": "/etc/libvirt/qemu.conf",
        "content": render(values),
        "mode": "0600",
        "notify": [MONOLITH, "virtqemud"],
    }


def socket_access(settings: Settings, layout: Layout) -> tuple[list[File], list[dict[str, str]]]:
    """The unix_sock_* settings as drop-ins, and the same for the sockets that are open now."""
    files, sockets = [], []
    for daemon in _present(layout):
        chosen = settings.config[daemon]
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", group := str(chosen.get("unix_sock_group", "libvirt")), re.ASCII):
            raise OperatorError(f"edpm_libvirt_config: unix_sock_group {group!r} is not the name of a group.")
        for suffix, (setting, default) in _MODES.items():
            if daemon in HELPERS or (unit := f"{daemon}{suffix}.socket") not in layout.units:
                continue
            mode = str(chosen.get(setting, default))
            text = f"[Socket]\nSocketGroup={group}\nSocketMode={mode}\n"
            files.append(unit_file(f"{unit}.d/zz-edpm-access.conf", text))
            if daemon == layout.listener or daemon not in LISTENERS:  # The two listeners share their paths.
                path = LOCAL_SOCKETS[suffix].format("libvirt" if daemon in LISTENERS else daemon)
                sockets.append({"path": path, "group": group, "mode": mode})
    return files, sockets


def guests_file(settings: Settings, host: Host) -> File:
    """libvirt-guests reads this when it stops, so it needs no refresh."""
    values = {
        "URIS": DEFAULT_URI,  # With no URI, Debian's libvirt does not find the modular daemons.
        "ON_BOOT": "ignore",  # Nova decides which guests start.
        "ON_SHUTDOWN": "shutdown",
        "SHUTDOWN_TIMEOUT": settings.shutdown_timeout,
        "PARALLEL_SHUTDOWN": settings.parallel_shutdown,
    }
    lines = "".join(f"{name}={value}\n" for name, value in values.items())
    return {"path": host.platform["guests_file"], "content": HEADER + lines}


def shutdown_order() -> File:
    """Units stop in the reverse of this order. Nova goes first, or it would record the guests as shut off for good."""
    daemons = " ".join(f"{daemon}.{kind}" for daemon in ALL for kind in ("socket", "service"))
    return unit_file(
        "libvirt-guests.service.d/zz-edpm-compute.conf", f"[Unit]\nAfter={daemons}\nBefore={_NOVA_UNITS}\n"
    )
