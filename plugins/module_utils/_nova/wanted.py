"""What a host should have of edpm_nova, and what the resolver must know of the host to say so."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core import Wanted
from .._openstack.client import Login
from .._system.files import Directory, File

USER = "nova"
HOME = "/var/lib/nova"
CONFIG = "/etc/nova/nova-edpm.conf"
CONFIG_DIR = "/etc/nova/edpm"
PROVIDERS_DIR = f"{CONFIG_DIR}/providers"
# Each of the two options turns off one of oslo.config's searches, so no packaged file is read.
ARGUMENTS = (f"--config-file={CONFIG}", f"--config-dir={CONFIG_DIR}")
# The name under which a restart is pending.
SERVICE = "nova-compute"
# And a reload of systemd's units.
UNIT_FILES = "nova-units"
SYSTEM_KNOWN_HOSTS = "/etc/ssh/ssh_known_hosts"
# Where our scripts go, and where they go if /usr is read-only, as under bootc.
LIBEXEC, LIBEXEC_IN_ETC = "/usr/local/libexec", "/etc/edpm-compute/libexec"


@dataclass(frozen=True)
class Facts:
    """known_hosts is where SYSTEM_KNOWN_HOSTS really is, if the host has it."""

    kvm: bool = True
    home: str = HOME
    ceph_directory_closed: bool = False
    known_hosts: str | None = None
    libexec: str = LIBEXEC
    selinux: bool = False


@dataclass(frozen=True)
class Container:
    """An optional mount is made where the host has its source. The operator's extra ones must have theirs."""

    image: str
    groups: tuple[str, ...] = ()
    mounts: tuple[str, ...] = ()
    optional_mounts: tuple[str, ...] = ()
    extra_mounts: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExpectedService:
    """The host as the control plane should know it. compute_id is the one that the operator gave, if any."""

    name: str
    zone: str | None = None
    schedulable: bool = True
    compute_id: str | None = None


@dataclass(frozen=True)
class NovaWanted(Wanted):
    """origins says where each option was given. ssh is read at each migration, so it needs no restart."""

    service: ExpectedService
    login: Login
    enabled: bool
    state_path: str
    instances_path: str
    container: Container | None
    origins: dict[str, str]
    allowed_options: tuple[str, ...]
    adoption_accept: tuple[str, ...]
    secrets: tuple[str, ...] = field(repr=False)
    start_timeout: int
    stop_timeout: int
    migration_wait: int
    foreign_secret: str | None  # A libvirt secret that the options name, and that no role makes.
    control_plane_version: int = 0
    package_unit: str = ""
    package_version: str = ""  # Changes with Nova and its libraries, and is empty without them.
    family: str = ""
    nova_version: str = ""  # Of the package, if it is installed.
    vtpm: bool = False
    package_uid: int = -1  # The number that the packages give the user nova.
    files: tuple[File, ...] = field(default=(), repr=False)
    directories: tuple[Directory, ...] = ()
    ssh: tuple[File | Directory, ...] = field(default=(), repr=False)
    ssh_to_libvirt: bool = False
    trusts_no_peer: bool = False

    @property
    def config(self) -> str:
        return next(file.content for file in self.files if file.path == CONFIG)
