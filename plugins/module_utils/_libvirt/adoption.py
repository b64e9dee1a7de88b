"""The libvirt that someone else set up on a host, and what of it the guests or the peers would miss."""

import itertools
import json
import os
import re
from collections.abc import Iterator

from .._core import Host
from .._core.secrecy import is_secret
from .._nova.interface import account, existing_nova
from .._system import accounts, unit_files
from .._system.systemd import UNIT_DIR, links_to
from .facts import security_driver
from .interface import puppet_obstacles
from .wanted import LISTENERS, Adoption, Libvirt

# Losing one of these keeps a guest from starting, migrating or being confined, or lets more clients in.
_QEMU = """
    user group dynamic_ownership security_driver lock_manager hugetlbfs_mount memory_backing_dir cgroup_device_acl nvram
    swtpm_user swtpm_group max_files max_processes shared_filesystems migration_address migration_host
    migration_port_min migration_port_max migrate_tls_force vnc_tls vnc_sasl vnc_password spice_tls spice_sasl
    spice_password
"""
_PEERS = ["tls_allowed_dn_list", "sasl_allowed_username_list", "crl_file", "access_drivers"]
_KEPT = {"qemu": _QEMU.split(), **dict.fromkeys(LISTENERS, _PEERS)}
_WAYS = {"tls": "edpm_libvirt_tls_certs_enabled: true", "tcp": "edpm_libvirt_insecure_tcp: true"}
_GUESTS_SCRIPTS = ("/usr/libexec/libvirt-guests.sh", "/usr/lib/libvirt/libvirt-guests.sh")
_OTHER_WAYS = ("start", "suspend")
_ITEM = r"""(?:"[^"\n]*"|'[^'\n]*'|-?\d+)"""
_SETTING = re.compile(rf"^[ \t]*(\w+)[ \t]*=\s*(\[(?:{_ITEM}|#[^\n]*\n|[\s,])*\]|{_ITEM})", re.MULTILINE)

# The name by which the operator accepts an obstacle, if there is one, and its text.
_Found = Iterator[tuple[str, str]]


def parse(text: str) -> dict[str, object]:
    """A .conf file's settings. The first of two equal keys wins."""
    found: dict[str, object] = {}
    for name, literal in _SETTING.findall(text):
        words = [word for word in re.findall(rf"{_ITEM}|#[^\n]*", literal) if not word.startswith("#")]
        items = [word[1:-1] if word[0] in "\"'" else int(word) for word in words]
        found.setdefault(name, items if literal.startswith("[") else items[0])
    return found


def obstacles(host: Host, wanted: Libvirt) -> Iterator[str]:
    """There are none once our files have reached the host, or if it has neither guests nor someone else's Nova."""
    nova, adoption = existing_nova(host), wanted.adoption
    has_guests = host.glob("/etc/libvirt/qemu/*.xml") or host.glob("/run/libvirt/qemu/*.xml")
    if (has_guests or nova) and not host.records.read("manifests/libvirt"):
        found = [*_settings(host, adoption), *_at_boot(host)]
        if wanted.manage_services:
            found += [*_listeners(host, adoption), *_local_units(host, wanted.layout.retired)]
            found += _socket_group(adoption.socket_group) if nova and nova.program else ()
        for name, text in found:
            if name not in adoption.accepted:
                yield f"{text} To let it change, list {name} in edpm_libvirt_adoption_accept." if name else text
    if nova:
        yield from puppet_obstacles(host)


def _settings(host: Host, adoption: Adoption) -> _Found:
    """A setting that the operator gives, with whatever value, is not lost in silence."""
    ours = {"security_driver": security_driver(host) or "none", **adoption.defaults}
    theirs = {file: parse(host.read(f"/etc/libvirt/{file}.conf")) for file in _KEPT}
    for file, names in _KEPT.items():
        for name, was in theirs[file].items():
            is_off = was in (0, "", []) and name != "dynamic_ownership"
            same = was in (ours.get(name), [ours.get(name)])
            if name in names and name not in adoption.given[file] and not (is_off or same):
                shown = "..." if is_secret(name) else json.dumps(was)
                yield (
                    f"{file}.{name}",
                    f"/etc/libvirt/{file}.conf sets {name}, which would be lost. To keep it, set "
                    f"edpm_libvirt_config: {{{file}: {{{name}: {shown}}}}}.",
                )
    if ours.get("vnc_tls") and "vnc_tls" not in adoption.given["qemu"] and not theirs["qemu"].get("vnc_tls"):
        yield (
            "qemu.vnc_tls",
            "Guests that start from now on would ask the console proxy for TLS. To keep their consoles as they are, "
            "set edpm_libvirt_config: {qemu: {vnc_tls: 0}}.",
        )


def _socket_group(group: str) -> _Found:
    nova, gid = account(), accounts.group_id(group)
    if nova and gid is not None and gid not in os.getgrouplist(nova.pw_name, nova.pw_gid):
        yield (
            "",
            f"libvirt's sockets would be for the group {group} alone, which would shut the present nova-compute out. "
            f"Run `usermod --append --groups {group} nova` and restart it, "
            "or set unix_sock_group in edpm_libvirt_config.",
        )


def _at_boot(host: Host) -> _Found:
    """Upstream's script has other defaults than Debian's."""
    scripts = _GUESTS_SCRIPTS if links_to(host, "libvirt-guests.service") else ()
    in_force = {
        name: (value, path)
        for path in (*scripts, "/etc/default/libvirt-guests", "/etc/sysconfig/libvirt-guests")
        for indent, name, value in re.findall(r"""(?m)^([ \t]*)(ON_BOOT|ON_SHUTDOWN)=["']?(\w*)""", host.read(path))
        if not (indent and path in scripts)
    }
    if found := [f"{path} has {name}={value}" for name, (value, path) in in_force.items() if value in _OTHER_WAYS]:
        yield (
            "libvirt-guests",
            f"{found[0]}, but guests would shut down with the host, and only Nova would start "
            "them again, if [DEFAULT] resume_guests_state_on_host_boot is true.",
        )


def _listeners(host: Host, adoption: Adoption) -> _Found:
    for daemon, (kind, way) in itertools.product(LISTENERS, _WAYS.items()):
        if not links_to(host, unit := f"{daemon}-{kind}.socket"):
            continue
        login = parse(host.read(f"/etc/libvirt/{daemon}.conf")).get("auth_tcp", "sasl")
        stays = kind in adoption.listeners or kind not in adoption.accepted
        if kind == "tcp" and stays and login != "none" and "auth_tcp" not in adoption.given[daemon]:
            yield (
                f"{daemon}.auth_tcp",
                f"{unit} asks for a login, and with {way} it would let anyone in as root. To keep the login, set "
                f"edpm_libvirt_config: {{{daemon}: {{auth_tcp: {login}}}}}.",
            )
        streams = list(map(_stream, unit_files.values(host, unit, "ListenStream")))
        if not (wanted := adoption.listeners.get(kind)):
            yield kind, f"Peers reach libvirt through {unit}, which would be closed. To keep it, set {way}."
        elif streams and streams != [_stream(wanted)]:
            yield (
                kind,
                f"{unit} listens on {' and '.join(streams)}, and would listen on {wanted}. To keep it, set "
                f"edpm_libvirt_listen_address and edpm_libvirt_{kind}_port.",
            )


def _local_units(host: Host, retired: list[str]) -> _Found:
    for daemon in retired:
        for path in host.glob(f"{UNIT_DIR}/{daemon}[-.]*"):
            if path.suffix in (".socket", ".service") and path.is_file() and not path.is_symlink():
                yield (
                    "",
                    f"{UNIT_DIR}/{path.name} is in the way of masking {daemon}. Move it elsewhere and restart "
                    f"nothing, or keep {daemon} with edpm_libvirt_daemon_mode.",
                )


def _stream(text: str) -> str:
    return re.sub(r"^(0\.0\.0\.0|\[::\]):", "", text.lower())
