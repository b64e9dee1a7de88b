"""The daemons' configuration files, qemu.conf, and the drop-ins that go with them."""

import re
import uuid
from dataclasses import replace

from ....module_utils._core import OperatorError
from ....module_utils._libvirt.wanted import DAEMONS, HELPERS, LISTENERS, UNITS_REFRESH, Layout, SocketAccess
from ....module_utils._system.files import HEADER, Directory, File
from ....module_utils._system.systemd import UNIT_DIR
from ....module_utils._virt.connection import DEFAULT_URI
from . import tls
from .conf import Value, render
from .daemons import LOCAL_SOCKETS, Machine
from .settings import Settings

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
    return File(f"{UNIT_DIR}/{name}", HEADER + content, notify=(UNITS_REFRESH,))


def daemon_files(settings: Settings, layout: Layout, host: Machine) -> list[File]:
    """Both modes get their files, so that a change of mode finds them ready and removes none."""
    # Boards share SMBIOS UUIDs and clones share machine ids, and libvirt will not migrate between equal UUIDs.
    fresh = uuid.uuid5(uuid.NAMESPACE_DNS, f"{host.facts.machine_id}.{settings.name}")
    files = []
    for daemon in _present(layout):
        chosen = settings.config[daemon]
        ours: dict[str, Value] = {}
        if daemon not in HELPERS and "host_uuid_source" not in chosen:
            ours["host_uuid"] = settings.host_uuid or host.facts.host_uuid or str(fresh)
        if daemon not in HELPERS and settings.manage_services:
            # The sockets' group decides, which unlike polkit also works for a Nova in a container.
            ours["auth_unix_ro"] = "none"
            if int(str(chosen.get("unix_sock_rw_perms", "0")), 8) & 0o002 == 0:
                ours["auth_unix_rw"] = "none"
        if daemon in LISTENERS:
            ours.update(tls.DAEMON_SETTINGS if settings.tls else {})
            ours.update({"auth_tcp": "none"} if "tcp" in settings.ports else {})
        values = {name: value for name, value in {**ours, **chosen}.items() if not name.startswith("unix_sock_")}
        files.append(File(f"/etc/libvirt/{daemon}.conf", render(values), notify=(daemon,)))
    return files


def _present(layout: Layout) -> list[str]:
    return [daemon for daemon in DAEMONS if f"{daemon}.socket" in layout.units]


def qemu_settings(settings: Settings, host: Machine) -> dict[str, Value]:
    driver = host.facts.security_driver if settings.security_driver == "auto" else settings.security_driver
    if driver not in ("none", host.facts.security_driver):
        raise OperatorError(
            f"edpm_libvirt_security_driver is {driver}, which is not active on this host. Turn it on, or use auto."
        )
    values = {
        **PORTS,
        **({"security_driver": driver} if driver else {}),
        # That policy does not let libvirt build a guest's mount namespace.
        **({"namespaces": []} if has_debians_selinux(host) else {}),
        **(tls.QEMU_SETTINGS if settings.tls else {}),
        **settings.config["qemu"],
    }
    for label in host.facts.guest_labels:
        if label not in str(values.get("security_driver", label)):
            raise OperatorError(
                f"Guests on this host run under {label}, and libvirt could not take them back without it. "
                "Move them away before you change the security driver. Nothing was changed."
            )
    return values


def socket_access(settings: Settings, layout: Layout) -> tuple[list[File], list[SocketAccess]]:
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
                sockets.append(SocketAccess(path, group, mode))
    return files, sockets


def has_debians_selinux(host: Machine) -> bool:
    return host.facts.security_driver == "selinux" and host.system.family == "Debian"


def tls_files(settings: Settings, layout: Layout, host: Machine, qemu_group: str) -> list[File | Directory]:
    """Debian's SELinux policy keeps /etc/sasl2 for saslauthd, so there the listeners look elsewhere."""
    if not settings.tls:
        return []
    if not (has_debians_selinux(host) and settings.manage_services):
        return tls.files(settings.tls, qemu_group)
    directory = "/etc/edpm-compute/sasl2"
    drop_in = unit_file(
        f"{layout.listener}.service.d/zz-edpm-sasl.conf", f"[Service]\nEnvironment=SASL_CONF_PATH={directory}\n"
    )
    return [*tls.files(settings.tls, qemu_group, directory), replace(drop_in, notify=(UNITS_REFRESH, layout.listener))]


def guests_file(settings: Settings, host: Machine) -> File:
    """libvirt-guests reads this when it stops, so it needs no refresh."""
    values = {
        "URIS": DEFAULT_URI,  # With no URI, Debian's libvirt does not find the modular daemons.
        "ON_BOOT": "ignore",  # Nova decides which guests start.
        "ON_SHUTDOWN": "shutdown",
        "SHUTDOWN_TIMEOUT": settings.shutdown_timeout,
        "PARALLEL_SHUTDOWN": settings.parallel_shutdown,
    }
    lines = "".join(f"{name}={value}\n" for name, value in values.items())
    return File(host.platform["guests_file"], HEADER + lines)


def shutdown_order() -> File:
    """Units stop in the reverse of this order. Nova goes first, or it would record the guests as shut off for good."""
    daemons = " ".join(f"{daemon}.{kind}" for daemon in DAEMONS for kind in ("socket", "service"))
    return unit_file(
        "libvirt-guests.service.d/zz-edpm-compute.conf", f"[Unit]\nAfter={daemons}\nBefore={_NOVA_UNITS}\n"
    )
