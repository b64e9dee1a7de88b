"""The resolver of edpm_libvirt."""

from __future__ import annotations

import ipaddress
from typing import Any

from ....module_utils._core.errors import OperatorError
from ..._inputs.reader import Inputs
from ..catalog import Host
from . import adoption as _libvirt_adoption
from . import daemons as _libvirt_daemons
from . import files as _libvirt_files
from . import nftables as _libvirt_nftables
from . import settings as _libvirt_settings
from . import tls as _libvirt_tls
from .daemons import Layout
from .settings import Settings, concerns_peers


def resolve(inputs: Inputs) -> Settings:
    return _libvirt_settings.read(inputs)


def question(settings: Settings) -> dict[str, Any]:
    return {
        "daemons": list(_libvirt_daemons.ALL),
        "adoption": _libvirt_adoption.question(settings, _listeners(settings)),
    }


def packages(settings: Settings, host: Host) -> list[str]:
    if settings.packages is not None:
        return settings.packages
    groups, architecture = host.platform["packages"], host.facts["architecture"]
    emulators = groups[settings.virt_type]
    if (hypervisor := emulators.get(architecture, emulators.get("any"))) is None:
        raise OperatorError(f"We know no QEMU package for {architecture}. List the packages in edpm_libvirt_packages.")
    needs = {
        "always": True,
        "tls": settings.tls,
        "firewall": settings.firewall,
        "virtlockd": settings.config["qemu"].get("lock_manager") == "lockd" or "virtlockd" in (settings.services or ()),
    }
    if "virtlockd.socket" in host.facts["edpm_libvirt"]["units"]:  # Older releases have no package of its own for it.
        del needs["virtlockd"]
    return [*hypervisor, *(name for group, needed in needs.items() if needed for name in groups[group])]


def render(settings: Settings, host: Host) -> dict[str, Any]:
    _refuse_unsuited(settings, host)
    installing = any(name not in host.facts["packages"] for name in packages(settings, host))
    layout = _libvirt_daemons.choose(settings.mode, settings.services, host, installing=installing)
    wanted: dict[str, Any] = {"files": _files(settings, layout, host), "manage_services": settings.manage_services}
    if settings.manage_services:
        listeners = _listeners(settings)
        wanted["sockets"] = _libvirt_daemons.sockets(layout, listeners, host.facts["edpm_libvirt"]["blocked_sockets"])
        wanted["services"] = {
            "arrangement": _arrangement(settings, layout, listeners),
            "hypervisor": layout.hypervisor,
            "listener": layout.listener,
            "daemons": layout.daemons,
            "retired": layout.retired,
            "tls_uri": _own_tls_uri(settings),
            "firewall": settings.firewall,
            "job_timeout": settings.job_timeout,
        }
    return wanted


def _refuse_unsuited(settings: Settings, host: Host) -> None:
    facts = host.facts["edpm_libvirt"]
    if settings.manage_services and not host.facts["systemd"]:
        raise OperatorError(
            "systemd is not running on this host. To write libvirt's configuration and start the daemons yourself, "
            "set edpm_libvirt_manage_services: false."
        )
    if settings.manage_services and facts["listen_flag"]:
        raise OperatorError(
            f"{facts['listen_flag']} passes --listen to libvirtd, which cannot start with it once systemd opens its "
            "sockets. Take the flag out, restart nothing, and run again. Nothing was changed."
        )


def _files(settings: Settings, layout: Layout, host: Host) -> dict[str, Any]:
    qemu = _libvirt_files.qemu_settings(settings, host)
    arguments: dict[str, Any] = {"files": [], "folders": [], "host_certificates": None, "login": None}
    if settings.tls:
        group = str(qemu.get("group", host.platform["qemu_group"])).lstrip("+")
        arguments = _libvirt_tls.arguments(settings.tls, settings.name, group)
    files = arguments["files"]
    files += _libvirt_files.daemon_files(settings, layout, host)
    files += [_libvirt_files.qemu_file(qemu), _libvirt_files.guests_file(settings, host)]
    files += _libvirt_nftables.files(settings, qemu) if settings.firewall else []
    unmanaged = {*_libvirt_daemons.ALL} - {*layout.daemons, *layout.retired}
    for file in files:
        file["notify"] = [name for name in file.get("notify", ()) if name not in unmanaged]
    if not settings.manage_services:
        return {**arguments, "sockets": [], "daemons": []}
    drop_ins, sockets = _libvirt_files.socket_access(settings, layout)
    files += [*drop_ins, _libvirt_files.shutdown_order()]
    return {**arguments, "sockets": sockets, "daemons": layout.daemons}


def _arrangement(settings: Settings, layout: Layout, listeners: dict[str, str]) -> str:
    """What only a real connection can prove. The daemons are woken for one when this changes."""
    peers = {name: value for name, value in settings.config[layout.listener].items() if concerns_peers(name)}
    return " ".join([layout.hypervisor, *(f"{name}={value}" for name, value in sorted({**listeners, **peers}.items()))])


def _listeners(settings: Settings) -> dict[str, str]:
    return {kind: _endpoint(settings.listen_address, port) for kind, port in settings.ports.items()}


def _endpoint(address: str | None, port: int) -> str:
    if address is None:
        return str(port)
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _own_tls_uri(settings: Settings) -> str | None:
    """By address, since a host need not resolve its own name. The name was checked with the certificate."""
    if not settings.tls:
        return None
    address = settings.listen_address or "0.0.0.0"
    if ipaddress.ip_address(address).is_unspecified:
        address = "::1" if ":" in address else "127.0.0.1"
    return f"qemu+tls://{_endpoint(address, settings.ports['tls'])}/system?no_verify=1"
