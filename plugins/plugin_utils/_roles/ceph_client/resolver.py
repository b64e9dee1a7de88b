"""The resolver of edpm_ceph_client: Ceph's client files, and one libvirt secret for each cluster and user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....module_utils._ceph_client.wanted import SOURCE, CephClientWanted, Cluster, Facts, User
from ....module_utils._core import OperatorError
from ....module_utils._system.files import File
from ....module_utils._virt.secret_model import Item
from ..._inputs.reader import Inputs, SourceFile
from ..catalog import Target
from . import adoption, files, ini, users
from .files import ClusterFiles
from .users import CephUser

_NOTICE = "# Written by edpm.compute. Changes made here are overwritten.\n"
# The configuration is world-readable, and each keyring lies where Ceph looks by default. This is part of the file's
# format, so it cannot follow secrecy.is_secret, which decides what a diff of the file hides.
_LEFT_OUT = re.compile(r"key|keyfile|keyring|.*(password|secret|token|encryption_keys?)", re.IGNORECASE)
# On a hyperconverged host Ceph's own daemons read the file too, and their keys are where their sections say.
_DAEMON = re.compile(
    r"(mds|mgr|mon|osd|client\.(ceph-exporter|cephfs-mirror|crash|iscsi|nfs|radosgw|rbd-mirror|rgw))(\..*)?"
)


@dataclass(frozen=True)
class Settings:
    clusters: tuple[ClusterFiles, ...]
    users: list[CephUser]
    excluded: list[str]
    source_given: bool
    private: bool
    force: bool
    retiring: list[CephUser]
    probe_timeout: int
    require_monitors: bool


def resolve(inputs: Inputs) -> Settings:
    clusters, chosen = files.read(inputs), users.users(inputs)
    for name in sorted({cluster.name for cluster in clusters} - {user.cluster for user in chosen}):
        inputs.warn(
            f"The Ceph cluster {name} gets no secret: {SOURCE} has no keyring for it, or only those of excluded "
            f"users. Add {name}.client.<user>.keyring."
        )
    excluded = inputs.get(users.EXCLUDED)
    for cluster in clusters:
        unlisted = (name for name in sorted(cluster.keys) if not users.is_excluded(name, excluded))
        if names := ", ".join(f"client.{name}" for name in unlisted if name.startswith(users.BOOTSTRAP)):
            inputs.warn(
                f"No host gets {names} of the Ceph cluster {cluster.name}, since such a key can create daemons. "
                f"Take it out of {SOURCE}, or add {users.BOOTSTRAP}* to {users.EXCLUDED}."
            )
    return Settings(
        clusters=clusters,
        users=chosen,
        excluded=excluded,
        source_given=inputs.given(SOURCE),
        private=inputs.get("edpm_ceph_client_private_secrets"),
        force=inputs.get("edpm_ceph_client_force_purge"),
        retiring=users.retiring(chosen, inputs.get(users.RETIRING)),
        probe_timeout=inputs.number("edpm_ceph_client_probe_timeout", 1),  # To librados, 0 means for ever.
        require_monitors=inputs.get("edpm_ceph_client_require_monitors"),
    )


def summary(settings: Settings) -> list[str]:
    """The table of users and UUIDs that Cinder needs."""
    rows = [("cluster", "rbd_user", "rbd_secret_uuid", "note")]
    rows += [(user.cluster, user.name, user.uuid, "primary" * user.primary) for user in settings.users]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return ["For Cinder's back ends:", *lines] if settings.users else []


def uses(settings: Settings, file: SourceFile) -> bool:
    return not users.is_unused_keyring(file, settings.users)


def packages(settings: Settings, target: Target[Facts, dict[str, list[str]]]) -> list[str]:
    return target.platform["packages"] if settings.clusters else []


def render(settings: Settings, target: Target[Facts, dict[str, list[str]]]) -> CephClientWanted:
    facts = target.facts
    if facts.deployed and not settings.clusters and not settings.source_given:
        raise OperatorError(
            f"This host has Ceph files from an earlier run, but {SOURCE} is not set and its default holds no cluster. "
            'Set it to the directory of Ceph files, or to "" to take Ceph off the host. Nothing was changed.'
        )
    usages = adoption.usage_names(settings.users, facts.secrets, facts.made)
    clusters = tuple(_cluster(cluster, settings) for cluster in settings.clusters)
    keyrings = (
        File(user.keyring_path, user.keyring, facts.keyring_owner, "ceph", "0640", secret=True)
        for user in settings.users
    )
    return CephClientWanted(
        clusters=clusters,
        files=(*(File(cluster.conf_path, cluster.conf) for cluster in clusters), *keyrings),
        secrets=tuple(
            # None leaves an adopted private secret private, which libvirt could not undo anyway.
            Item(user.uuid, usage_name=usages[user.uuid], value=user.key, private=settings.private or None)
            for user in settings.users
        ),
        needed=bool(clusters or facts.deployed),
        libvirt_ready=facts.libvirt_listens and "python3-libvirt" in target.system.packages,
        force=settings.force,
        probe_timeout=settings.probe_timeout,
        require_monitors=settings.require_monitors,
    )


def _cluster(cluster: ClusterFiles, settings: Settings) -> Cluster:
    """Its configuration is written anew from what was read, so that no key comes along in an option or a comment."""
    members = tuple(
        User(user.cluster, user.name, user.key, user.uuid, user in settings.retiring)
        for user in settings.users
        if user.cluster == cluster.name
    )
    conf = ini.write(
        _without_secrets(section, members)
        for section in cluster.sections
        if not (section.name.startswith("client.") and users.is_excluded(section.name[7:], settings.excluded))
    )
    return Cluster(cluster.name, cluster.fsid, _NOTICE + conf, members)


def _without_secrets(section: ini.Section, members: Sequence[User]) -> ini.Section:
    is_daemon = _DAEMON.fullmatch(section.name) and all(section.name != f"client.{user.name}" for user in members)
    kept = ("keyfile", "keyring") if is_daemon else ()
    options = (option for option in section.options if option.name in kept or not _LEFT_OUT.fullmatch(option.name))
    return replace(section, options=tuple(options))
