"""What a host should have of edpm_libvirt, and the names that the controller and the host share."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core import Wanted
from .._sockets.request import Request
from .._system.files import Directory, File
from .._system.firewall import Firewall

MONOLITH = "libvirtd"
ESSENTIAL = ("virtqemud", "virtproxyd", "virtsecretd")
MODULAR = (*ESSENTIAL, "virtnodedevd", "virtnwfilterd", "virtstoraged", "virtnetworkd", "virtinterfaced")
HELPERS = ("virtlogd", "virtlockd")
DAEMONS = (MONOLITH, *MODULAR, *HELPERS)
LISTENERS = (MONOLITH, "virtproxyd")
FIREWALL = Firewall("libvirt", "ctlplane_ip")

# What files notify, beside the daemons.
UNITS_REFRESH = "libvirt-units"
LOGIN_REFRESH = "libvirt-login"
TLS_REFRESH = "libvirt-tls"
VNC_REFRESH = "libvirt-vnc-tls"


@dataclass(frozen=True)
class Layout:
    hypervisor: str  # The daemon that runs the guests.
    listener: str  # The daemon that peers connect to.
    daemons: list[str]
    retired: list[str]  # Those of the other mode.
    units: frozenset[str]  # All that the host has, or will once its packages are installed.


@dataclass(frozen=True)
class SocketAccess:
    path: str
    group: str
    mode: str


@dataclass(frozen=True)
class HostCertificates:
    """A directory on the host whose certificate must cover the name."""

    directory: str
    name: str
    qemu_group: str


@dataclass(frozen=True)
class Adoption:
    accepted: list[str]
    given: dict[str, list[str]]  # For each file, the names of the settings that the operator gives.
    defaults: dict[str, object]  # What the others will be.
    socket_group: str
    listeners: dict[str, str]  # The ListenStream of tls and tcp, where they are on.


@dataclass(frozen=True)
class Libvirt(Wanted):
    installed: bool  # Whether the host has all the packages.
    files: list[File | Directory] = field(repr=False)
    host_certificates: HostCertificates | None
    crl_file: str | None  # On the host.
    password: str | None = field(repr=False)  # What peers log in with, under TLS.
    ports: dict[str, int]
    adoption: Adoption
    manage_services: bool  # If not, the rest has no effect.
    layout: Layout
    sockets: list[Request]
    access: list[SocketAccess]
    tls_uri: str | None  # Where the host reaches its own TLS socket.
    arrangement: str  # The mode and the listeners, as one text to compare.
    firewall_ports: list[str]  # And ranges. There are none if the firewall is not ours to keep.
    address: str | None  # The one on the control plane's network.
    last_migration_port: int  # 0 if peers must not knock at it.
    job_timeout: int
    # Debian's SELinux policy ends virtlogd and virtlockd as they execute themselves anew, which is how they reload.
    reloads_helpers: bool = True
