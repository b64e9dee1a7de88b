"""The libvirt that someone else set up on a host, and what of it the guests or the peers would miss."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._core import records as _state
from .._host.kernel import at
from .._nova import account as _nova_account
from .._system import unit_files as _unit_files
from .._text_files import text_of

ACCEPT = "edpm_libvirt_adoption_accept"
# Losing one of these keeps a guest from starting, migrating or being confined, or lets more clients in.
_QEMU = """
    user group dynamic_ownership security_driver lock_manager hugetlbfs_mount memory_backing_dir cgroup_device_acl nvram
    swtpm_user swtpm_group max_files max_processes shared_filesystems migration_address migration_host
    migration_port_min migration_port_max migrate_tls_force vnc_tls vnc_sasl vnc_password spice_tls spice_sasl
    spice_password
"""
_PEERS = ["tls_allowed_dn_list", "sasl_allowed_username_list", "crl_file", "access_drivers"]
_LISTENERS = ("libvirtd", "virtproxyd")
KEPT = {"qemu": _QEMU.split(), **dict.fromkeys(_LISTENERS, _PEERS)}
# The settings of which we must know whether the operator gives them.
WATCHED = {**KEPT, **dict.fromkeys(_LISTENERS, (*_PEERS, "auth_tcp"))}
_WAYS = {"tls": "edpm_libvirt_tls_certs_enabled: true", "tcp": "edpm_libvirt_insecure_tcp: true"}
_ITEM = r"""(?:"[^"\n]*"|'[^'\n]*'|-?\d+)"""
_SETTING = re.compile(rf"^[ \t]*(\w+)[ \t]*=\s*(\[(?:{_ITEM}|#[^\n]*\n|[\s,])*\]|{_ITEM})", re.MULTILINE)


def is_foreign(*, has_nova: bool) -> bool:
    """Whether the host has guests or someone else's Nova, and our files have yet to reach it."""
    has_guests = any(any(at(folder).glob("*.xml")) for folder in ("/etc/libvirt/qemu", "/run/libvirt/qemu"))
    return (has_guests or has_nova) and not _state.read_record("manifests/libvirt")


def parse(text: str) -> dict[str, Any]:
    """A .conf file's settings. The first of two equal keys wins."""
    found: dict[str, Any] = {}
    for name, literal in _SETTING.findall(text):
        words = [word for word in re.findall(rf"{_ITEM}|#[^\n]*", literal) if not word.startswith("#")]
        items = [word[1:-1] if word[0] in "\"'" else int(word) for word in words]
        found.setdefault(name, items if literal.startswith("[") else items[0])
    return found


def obstacles(asked: Mapping[str, Any], security_driver: str | None, *, packaged_nova: bool) -> list[str]:
    found = [*_settings(asked, security_driver), *_consoles(asked), *_at_boot()]
    if asked["manage_services"]:
        found += [*_sockets(asked), *(_socket_group(asked["socket_group"]) if packaged_nova else ())]
    return [
        f"{text} To let it change, list {name} in {ACCEPT}." if name else text
        for name, text in found
        if name not in asked["accepted"]
    ]


def _settings(asked: Mapping[str, Any], security_driver: str | None) -> Iterator[tuple[str, str]]:
    """A setting that the operator gives, with whatever value, is not lost in silence."""
    ours = {"security_driver": security_driver or "none", **asked["defaults"]}
    for file, names in KEPT.items():
        for name, was in parse(text_of(at(f"/etc/libvirt/{file}.conf"))).items():
            is_off = was in (0, "", []) and name != "dynamic_ownership"
            same = ours.get(name) in (was, *(was if isinstance(was, list) and len(was) == 1 else ()))
            if name in names and name not in asked["given"][file] and not (is_off or same):
                shown = "..." if name.endswith("password") else json.dumps(was)
                yield (
                    f"{file}.{name}",
                    f"/etc/libvirt/{file}.conf sets {name}, which would be lost. To keep it, set "
                    f"edpm_libvirt_config: {{{file}: {{{name}: {shown}}}}}.",
                )


def _consoles(asked: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    turned_on = asked["defaults"].get("vnc_tls") and "vnc_tls" not in asked["given"]["qemu"]
    if turned_on and not parse(text_of(at("/etc/libvirt/qemu.conf"))).get("vnc_tls"):
        yield (
            "qemu.vnc_tls",
            "Guests that start from now on would ask the console proxy for TLS. To keep their consoles as they are, "
            "set edpm_libvirt_config: {qemu: {vnc_tls: 0}}.",
        )


def _socket_group(group: str) -> Iterator[tuple[str, str]]:
    account, gid = _nova_account.on_host(), _nova_account.group_id(group)
    if account and gid is not None and gid not in os.getgrouplist(account.pw_name, account.pw_gid):
        yield (
            "",
            f"libvirt's sockets would be for the group {group} alone, which would shut the present nova-compute out. "
            f"Run `usermod --append --groups {group} nova` and restart it, "
            "or set unix_sock_group in edpm_libvirt_config.",
        )


def _at_boot() -> Iterator[tuple[str, str]]:
    for path in ("/etc/default/libvirt-guests", "/etc/sysconfig/libvirt-guests"):
        if found := re.search(
            r"""^[ \t]*(ON_BOOT=["']?start|ON_SHUTDOWN=["']?suspend)["']?""", text_of(at(path)), re.MULTILINE
        ):
            yield (
                "libvirt-guests",
                f"{path} has {found[0].strip()}, but guests would shut down with the host, and only Nova would start "
                "them again, if [DEFAULT] resume_guests_state_on_host_boot is true.",
            )


def _sockets(asked: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for daemon in _LISTENERS:
        for kind, way in _WAYS.items():
            unit = f"{daemon}-{kind}.socket"
            if not any((folder / unit).is_symlink() for folder in at(_unit_files.LOCAL).glob("*.wants")):
                continue
            login = parse(text_of(at(f"/etc/libvirt/{daemon}.conf"))).get("auth_tcp", "sasl")
            stays = kind in asked["listeners"] or kind not in asked["accepted"]
            if kind == "tcp" and stays and login != "none" and "auth_tcp" not in asked["given"][daemon]:
                yield (
                    f"{daemon}.auth_tcp",
                    f"{unit} asks for a login, and with {way} it would let anyone in as root. To keep the login, set "
                    f"edpm_libvirt_config: {{{daemon}: {{auth_tcp: {login}}}}}.",
                )
            streams = list(map(_stream, _unit_files.values(unit, "ListenStream")))
            if not (wanted := asked["listeners"].get(kind)):
                yield kind, f"Peers reach libvirt through {unit}, which would be closed. To keep it, set {way}."
            elif streams and streams != [_stream(wanted)]:
                yield (
                    kind,
                    f"{unit} listens on {' and '.join(streams)}, and would listen on {wanted}. To keep it, set "
                    f"edpm_libvirt_listen_address and edpm_libvirt_{kind}_port.",
                )
    for daemon in asked["retired"][bool(_unit_files.file_of("virtqemud.socket"))]:
        for path in sorted(at(_unit_files.LOCAL).glob(f"{daemon}[-.]*")):
            if path.suffix in (".socket", ".service") and path.is_file() and not path.is_symlink():
                yield (
                    "",
                    f"{_unit_files.LOCAL}/{path.name} is in the way of masking {daemon}. Move it elsewhere and restart "
                    f"nothing, or keep {daemon} with edpm_libvirt_daemon_mode.",
                )


def _stream(text: str) -> str:
    return re.sub(r"^(0\.0\.0\.0|\[::\]):", "", text.lower())
