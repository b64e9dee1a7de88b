"""The resolver of edpm_libvirt."""

import ipaddress
from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._core import OperatorError
from ....module_utils._libvirt.wanted import DAEMONS, MONOLITH, Adoption, HostCertificates, Layout, Libvirt
from ....module_utils._system.files import File
from ....module_utils._system.packages import missing
from ..catalog import Trust
from . import conf, daemons, files, nftables, tls
from .daemons import Machine
from .settings import Settings, concerns_peers, resolve

__all__ = ["packages", "render", "resolve", "trust"]

# libvirt hands migration ports out from the first. With so many, `verify` can knock at the last and break no migration.
_SPARE_PORTS = 16


def trust(settings: Settings) -> Trust | None:
    source = settings.tls.source if settings.tls else ""
    return None if isinstance(source, str) else tls.trust(source, settings.name)


def packages(settings: Settings, host: Machine) -> list[str]:
    if settings.packages is not None:
        return settings.packages
    emulators, architecture = host.platform["emulators"][settings.virt_type], host.system.architecture
    if (emulator := emulators.get(architecture, emulators.get("any"))) is None:
        raise OperatorError(f"We know no QEMU package for {architecture}. List the packages in edpm_libvirt_packages.")
    lockd = settings.config["qemu"].get("lock_manager") == "lockd"
    locks = lockd or "virtlockd" in (settings.services or ())
    # In older releases these two have no package of their own, and come with libvirt's.
    coming = not host.facts.units and "virtlockd" in host.platform["daemons"]
    needs = {
        "always": True,
        "tls": settings.tls,
        "firewall": settings.firewall,
        "virtlockd": locks and not (coming or "virtlockd.socket" in host.facts.units),
        "lockd": lockd and not (coming or host.facts.lockd_plugin),
    }
    return [*emulator, *(name for group in needs if needs[group] for name in host.platform["packages"][group])]


def render(settings: Settings, host: Machine) -> Libvirt:
    _refuse_unsuited(settings, host)
    installed = not missing(packages(settings, host), host.system)
    layout = daemons.choose(settings.mode, settings.services, host, installing=not installed)
    qemu = files.qemu_settings(settings, host)
    qemu_group = str(qemu.get("group", host.platform["qemu_group"])).lstrip("+")
    listeners = {kind: _endpoint(settings.listen_address, port) for kind, port in settings.ports.items()}
    drop_ins, access = files.socket_access(settings, layout) if settings.manage_services else ([], [])
    selinux = host.facts.security_driver == "selinux"
    batch = [
        *files.tls_files(settings, layout, host, qemu_group),
        *files.daemon_files(settings, layout, host),
        File("/etc/libvirt/qemu.conf", conf.render(qemu), mode="0600", notify=(MONOLITH, "virtqemud")),
        files.guests_file(settings, host),
        *(nftables.files(settings, qemu, selinux=selinux) if settings.firewall else ()),
        *([*drop_ins, files.shutdown_order()] if settings.manage_services else ()),
    ]
    first, last = (int(str(qemu[f"migration_port_{end}"])) for end in ("min", "max"))
    source = settings.tls and settings.tls.source
    return Libvirt(
        installed=installed,
        files=[_for_managed_daemons(file, layout) if isinstance(file, File) else file for file in batch],
        host_certificates=HostCertificates(source, settings.name, qemu_group) if isinstance(source, str) else None,
        crl_file=settings.crl_files.get(layout.listener),
        password=settings.tls.password if settings.tls else None,
        ports=settings.ports,
        adoption=_adoption(settings, listeners),
        manage_services=settings.manage_services,
        layout=layout,
        sockets=list(daemons.sockets(layout, listeners, host.facts.blocked_sockets)),
        access=access,
        tls_uri=_own_tls_uri(settings) if settings.tls else None,
        arrangement=_arrangement(settings, layout, listeners),
        firewall_ports=nftables.ports(settings, qemu) if settings.firewall else [],
        address=settings.address,
        last_migration_port=last if last - first >= _SPARE_PORTS else 0,
        job_timeout=settings.job_timeout,
        reloads_helpers=not files.has_debians_selinux(host),
    )


def _refuse_unsuited(settings: Settings, host: Machine) -> None:
    if settings.manage_services and not host.system.systemd:
        raise OperatorError(
            "systemd is not running on this host. To write libvirt's configuration and start the daemons yourself, "
            "set edpm_libvirt_manage_services: false."
        )
    if settings.manage_services and host.facts.listen_flag:
        raise OperatorError(
            f"{host.facts.listen_flag} passes --listen to libvirtd, which cannot start with it once systemd opens its "
            "sockets. Take the flag out, restart nothing, and run again. Nothing was changed."
        )


def _for_managed_daemons(file: File, layout: Layout) -> File:
    unmanaged = {*DAEMONS} - {*layout.daemons, *layout.retired}
    return replace(file, notify=tuple(name for name in file.notify if name not in unmanaged))


def _adoption(settings: Settings, listeners: dict[str, str]) -> Adoption:
    given = {file: list(chosen) for file, chosen in settings.config.items()}
    given["qemu"] += ["security_driver"] * (settings.security_driver != "auto")
    with_tls = {**tls.QEMU_SETTINGS, **tls.DAEMON_SETTINGS} if settings.tls else {}
    group = str(settings.config[MONOLITH].get("unix_sock_group", "libvirt"))
    return Adoption(
        settings.adoption_accept, given, {"dynamic_ownership": 1, **files.PORTS, **with_tls}, group, listeners
    )


def _arrangement(settings: Settings, layout: Layout, listeners: Mapping[str, str]) -> str:
    """What only a real connection can prove. The daemons are woken for one when this changes."""
    peers = {name: value for name, value in settings.config[layout.listener].items() if concerns_peers(name)}
    return " ".join([layout.hypervisor, *(f"{name}={value}" for name, value in sorted({**listeners, **peers}.items()))])


def _endpoint(address: str | None, port: int) -> str:
    if address is None:
        return str(port)
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _own_tls_uri(settings: Settings) -> str:
    """By address, since a host need not resolve its own name. The name was checked with the certificate."""
    address = settings.listen_address or "0.0.0.0"
    if ipaddress.ip_address(address).is_unspecified:
        address = "::1" if ":" in address else "127.0.0.1"
    return f"qemu+tls://{_endpoint(address, settings.ports['tls'])}/system?no_verify=1"
