"""What a host should have of edpm_ceph_client, and what the resolver must know of it."""

from dataclasses import dataclass, field

from .._core import Wanted
from .._system.files import File
from .._virt.secret_model import Item

SOURCE = "edpm_ceph_client_files_source"
CEPH_DIR = "/etc/ceph"
BATCH = "ceph"


@dataclass(frozen=True)
class Facts:
    # The usage name for the UUID of each Ceph secret, and the UUIDs of those that the role defined.
    secrets: dict[str, str] = field(default_factory=dict)
    made: tuple[str, ...] = ()
    deployed: bool = False
    libvirt_listens: bool = True
    keyring_owner: str = "root"


@dataclass(frozen=True)
class User:
    """name is the id without `client.`, as Nova's and Cinder's rbd_user want it."""

    cluster: str
    name: str
    key: str = field(repr=False)
    uuid: str = ""
    retiring: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.cluster}.client.{self.name}"

    @property
    def keyring_path(self) -> str:
        return f"{CEPH_DIR}/{self.full_name}.keyring"

    @property
    def keyring(self) -> str:
        return f"[client.{self.name}]\n\tkey = {self.key}\n"


@dataclass(frozen=True)
class Cluster:
    name: str
    fsid: str
    conf: str
    users: tuple[User, ...]

    @property
    def conf_path(self) -> str:
        return f"{CEPH_DIR}/{self.name}.conf"


@dataclass(frozen=True)
class CephClientWanted(Wanted):
    clusters: tuple[Cluster, ...]
    files: tuple[File, ...]
    secrets: tuple[Item, ...]
    # Whether the host has Ceph or is to get it.
    needed: bool
    libvirt_ready: bool
    force: bool
    probe_timeout: int
    require_monitors: bool

    @property
    def users(self) -> list[User]:
        return [user for cluster in self.clusters for user in cluster.users]
