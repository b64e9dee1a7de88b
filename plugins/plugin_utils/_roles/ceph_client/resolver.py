"""The resolver of edpm_ceph_client: Ceph's client files, and one libvirt secret for each cluster and user."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from dataclasses import dataclass
from typing import Any

from ....module_utils import _files_standing
from ....module_utils._core.errors import OperatorError
from ..._inputs.reader import Inputs
from ..catalog import Host
from . import adoption as _ceph_adoption
from . import files as _ceph_files
from . import ini as _ceph_ini
from . import users as _ceph_users
from .files import Cluster
from .users import CephUser

SOURCE = "edpm_ceph_client_files_source"
_NOTICE = "# Written by edpm.compute. Changes made here are overwritten.\n"
# The configuration is world-readable, and each keyring lies where Ceph looks by default.
_LEFT_OUT = re.compile(r"key|keyfile|keyring|.*(password|secret|token|encryption_keys?)", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    clusters: tuple[Cluster, ...]
    users: list[CephUser]
    excluded: list[str]
    source_given: bool
    private: bool
    force: bool
    retiring: list[CephUser]
    probe_timeout: int


def users(inputs: Inputs) -> list[CephUser]:
    """The users that reach the host, in order of cluster and name. Empty if there is no Ceph."""
    return _users(inputs, _clusters(inputs))


def _clusters(inputs: Inputs) -> tuple[Cluster, ...]:
    files = inputs.folder(SOURCE, *_ceph_files.PATTERNS)
    clusters = _ceph_files.clusters(tuple((files or {}).values()))
    if files is not None and not clusters and inputs.given(SOURCE):
        raise OperatorError(
            f"{SOURCE} names a folder with no Ceph cluster in it. Put <cluster>.conf and "
            '<cluster>.client.<user>.keyring there, or set the variable to "" for hosts without Ceph.'
        )
    return clusters


def _users(inputs: Inputs, clusters: tuple[Cluster, ...]) -> list[CephUser]:
    if not clusters:
        return []
    excluded = inputs.get(_ceph_users.EXCLUDED)
    return _ceph_users.choose(clusters, excluded, inputs.get(_ceph_users.PRIMARY), inputs.get(_ceph_users.UUIDS))


def resolve(inputs: Inputs) -> Settings:
    clusters = _clusters(inputs)
    chosen = _users(inputs, clusters)
    for name in sorted({cluster.name for cluster in clusters} - {user.cluster for user in chosen}):
        inputs.warn(
            f"The Ceph cluster {name} gets no secret: {SOURCE} has no keyring for it, or only those of excluded "
            f"users. Add {name}.client.<user>.keyring."
        )
    return Settings(
        clusters=clusters,
        users=chosen,
        excluded=inputs.get(_ceph_users.EXCLUDED),
        source_given=inputs.given(SOURCE),
        private=inputs.get("edpm_ceph_client_private_secrets"),
        force=inputs.get("edpm_ceph_client_force_purge"),
        retiring=_ceph_users.retiring(chosen, inputs.get(_ceph_users.RETIRING)),
        probe_timeout=inputs.number("edpm_ceph_client_probe_timeout", 1),  # To librados, 0 means for ever.
    )


def question(settings: Settings) -> dict[str, Any]:
    return {}


def packages(settings: Settings, host: Host) -> list[str]:
    return list(host.platform["packages"]) if settings.clusters else []


def render(settings: Settings, host: Host) -> dict[str, Any]:
    facts = host.facts["edpm_ceph_client"]
    if facts["deployed"] and not settings.clusters and not settings.source_given:
        raise OperatorError(
            f"This host has Ceph files from an earlier run, but {SOURCE} is not set and its default holds no cluster. "
            'Set it to the folder of Ceph files, or to "" to take Ceph off the host. Nothing was changed.'
        )
    usages = _ceph_adoption.usage_names(settings.users, facts["secrets"], facts["made"])
    replaced = [user for user in settings.users if _may_replace_a_key(user, facts)]
    confs = {cluster.name: _conf(cluster, settings.excluded) for cluster in settings.clusters}
    files = [
        *({"path": f"/etc/ceph/{name}.conf", "content": text} for name, text in confs.items()),
        *({**_keyring(user), "owner": _ceph_adoption.keyring_owner(facts)} for user in settings.users),
    ]
    return {
        "needed": bool(settings.clusters or facts["deployed"]),
        "libvirt_ready": facts["libvirt_listens"] and host.platform["bindings"] in host.facts["packages"],
        "secrets": [
            # None leaves an adopted private secret private, which libvirt could not undo anyway.
            {"uuid": user.uuid, "usage_name": usages[user.uuid], "value": user.key, "private": settings.private or None}
            for user in settings.users
        ],
        "force": settings.force,
        "files": files,
        "files_stand": facts.get("files") == _files_standing.once_synced(files),
        "clusters": _logins(settings.clusters, confs, settings.users),
        "replacements": _replacements(settings.clusters, confs, replaced, facts),
        "probe_timeout": settings.probe_timeout,
        "users": [
            {"name": user.full_name, "id": user.name, "uuid": user.uuid, "retiring": user in settings.retiring}
            for user in settings.users
        ],
        "table": _table(settings.users),
    }


def _conf(cluster: Cluster, excluded: list[str]) -> str:
    """Written anew from what was read, so that no key comes along in an option or a comment."""
    return _NOTICE + _ceph_ini.write(
        dataclasses.replace(section, options=tuple(o for o in section.options if not _LEFT_OUT.fullmatch(o.name)))
        for section in cluster.sections
        if not (section.name.startswith("client.") and _ceph_users.is_excluded(section.name[7:], excluded))
    )


def _keyring(user: CephUser) -> dict[str, Any]:
    return {
        "path": f"/etc/ceph/{user.full_name}.keyring",
        "content": f"[client.{user.name}]\n\tkey = {user.key}\n",
        "group": "ceph",
        "mode": "0640",
        "secret": True,
    }


def _may_replace_a_key(user: CephUser, facts: dict[str, Any]) -> bool:
    keyring = _keyring(user)
    if (installed := facts["keyrings"].get(keyring["path"])) is None:
        return user.uuid in facts["secrets"]
    return bool(installed != hashlib.sha256(keyring["content"].encode()).hexdigest())


def _logins(clusters: tuple[Cluster, ...], confs: dict[str, str], chosen: list[CephUser]) -> list[dict[str, Any]]:
    return [
        {"name": cluster.name, "fsid": cluster.fsid, "conf": confs[cluster.name], "users": members}
        for cluster in clusters
        if (members := [{"name": user.name, "key": user.key} for user in chosen if user.cluster == cluster.name])
    ]


def _replacements(
    clusters: tuple[Cluster, ...], confs: dict[str, str], replaced: list[CephUser], facts: dict[str, Any]
) -> list[dict[str, Any]]:
    """What to try before it replaces something that may work: keys, and a cluster's configuration."""
    logins = {login["name"]: login for login in _logins(clusters, confs, replaced)}
    for cluster in clusters:
        path, text = f"/etc/ceph/{cluster.name}.conf", confs[cluster.name]
        installed = (facts.get("files") or {}).get(path)
        if installed and installed != _files_standing.once_synced([{"path": path, "content": text}])[path]:
            logins.setdefault(cluster.name, {"name": cluster.name, "fsid": cluster.fsid, "conf": text, "users": []})
    return list(logins.values())


def _table(chosen: list[CephUser]) -> list[str]:
    rows = [("cluster", "rbd_user", "rbd_secret_uuid", "")]
    rows += [(user.cluster, user.name, user.uuid, "primary" * user.primary) for user in chosen]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
