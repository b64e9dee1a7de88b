"""Decides which Ceph users reach a host, which is each cluster's primary, and the UUID of each one's secret."""

import fnmatch
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....module_utils._ceph_client.wanted import SOURCE, User
from ....module_utils._core import OperatorError
from ....module_utils._virt.secret_model import MAX_SECRETS, parse_uuid
from ..._inputs.reader import Inputs, SourceFile
from ..._inputs.sharing import once
from . import files
from .files import ClusterFiles

EXCLUDED = "edpm_ceph_client_exclude_users"
PRIMARY = "edpm_ceph_client_primary_user"
UUIDS = "edpm_ceph_client_secret_uuids"
RETIRING = "edpm_ceph_client_retiring_users"
_USUAL_PRIMARIES = ("openstack", "cinder")
# Their keys can create daemons in the cluster.
BOOTSTRAP = "bootstrap-"
_SAFE_NAME = re.compile(r"[\w.@:+-]{1,128}")


@dataclass(frozen=True, kw_only=True)
class CephUser(User):
    """With how its UUID was chosen, which only the controller needs."""

    fsid: str
    primary: bool
    uuid_by_hand: bool = False

    @property
    def usage(self) -> str:
        return f"{self.full_name} secret"

    def __str__(self) -> str:
        return f"client.{self.name} of the cluster {self.cluster}"


def users(inputs: Inputs) -> list[CephUser]:
    """Those that reach the host, in order of cluster and name. Empty if there is no Ceph."""
    clusters = files.read(inputs)
    if not clusters:
        return []
    choices = inputs.get(EXCLUDED), inputs.get(PRIMARY), inputs.get(UUIDS)
    return once(repr(choices), clusters, lambda: choose(clusters, *choices))


def user_id(name: object) -> str:
    return str(name).strip().removeprefix("client.")


def is_excluded(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, user_id(pattern)) for pattern in patterns)


def derived_uuid(fsid: str, name: str) -> str:
    """Guests and Cinder store this value, so the formula can never change."""
    return str(uuid.uuid5(uuid.UUID(fsid), f"client.{name}"))


def choose(clusters: Sequence[ClusterFiles], excluded: Sequence[str], primary: Any, uuids: Any) -> list[CephUser]:
    if isinstance(primary, (bool, list)):
        raise OperatorError(f"{PRIMARY} must be a user's name, or a map from cluster to name.")
    primaries = _by_cluster(PRIMARY, primary, clusters) if isinstance(primary, Mapping) else None
    by_hand = _by_cluster(UUIDS, uuids, clusters)
    users = []
    for cluster in clusters:
        names = _names(cluster, excluded)
        _refuse_near_misses(excluded, cluster, names)
        asked = primary if primaries is None else primaries.get(cluster.name)
        fixed = _uuids_by_hand(cluster, names, by_hand.get(cluster.name) or {})
        first = _primary(cluster, names, user_id(asked) if asked not in (None, "") else None)
        for name in names:
            takes_fsid = name == first and cluster.fsid not in fixed.values()
            secret = fixed.get(name) or (cluster.fsid if takes_fsid else derived_uuid(cluster.fsid, name))
            user = cluster.name, name, cluster.keys[name].text, secret
            users.append(CephUser(*user, fsid=cluster.fsid, primary=name == first, uuid_by_hand=name in fixed))
    if len(users) > MAX_SECRETS:
        raise OperatorError(f"{SOURCE} holds {len(users)} users, and the limit is {MAX_SECRETS}.")
    _refuse_shared_uuids(users)
    return users


def retiring(users: Sequence[CephUser], names: Sequence[str]) -> list[CephUser]:
    """A name that matches nobody is refused: the answer would be that no guest uses it."""
    found = []
    for name in names if users else ():
        if not (matches := [user for user in users if user.name == user_id(name) or user.full_name == name]):
            raise OperatorError(
                f"{RETIRING} names {name}, which is none of {', '.join(user.full_name for user in users)}. "
                "A retiring user needs its keyring until no guest uses it. After that, take it off the list."
            )
        found += matches
    return found


def _by_cluster(variable: str, given: Mapping[Any, Any], clusters: Sequence[ClusterFiles]) -> dict[str, Any]:
    known = [cluster.name for cluster in clusters]
    for name in given:
        if str(name) not in known:
            raise OperatorError(
                f"{variable} names the cluster {name}, but {SOURCE} holds only "
                f"{', '.join(known)}. A cluster's name is that of its .conf file."
            )
    return {str(name): value for name, value in given.items()}


def _names(cluster: ClusterFiles, excluded: Sequence[str]) -> list[str]:
    names = sorted(name for name in cluster.keys if not (name.startswith(BOOTSTRAP) or is_excluded(name, excluded)))
    for name in names:
        if not _SAFE_NAME.fullmatch(name):
            raise OperatorError(
                f"{cluster.keys[name].place}: this user's name cannot be part of a file name. Use up to 128 letters, "
                f"digits and . _ - @ : +, or add the user to {EXCLUDED}."
            )
    return names


def _refuse_near_misses(excluded: Sequence[str], cluster: ClusterFiles, names: list[str]) -> None:
    """An item that misses its user would let the key that it was meant to hold back go to every host."""
    sent = {name.lower(): name for name in names}
    for item in excluded:
        if re.search(r"""[\s,;"']""", item):
            raise OperatorError(f"{EXCLUDED}: {item!r} is not one user. Give each its own item.")
        bare = item.lower().strip("(){}[]`\u2018\u2019\u201c\u201d").removesuffix(".keyring")
        bare = user_id(bare.removeprefix(f"{cluster.name.lower()}."))
        if user_id(item) not in cluster.keys and bare in sent:
            raise OperatorError(f"{EXCLUDED}: {item!r} does not match client.{sent[bare]}. Write {sent[bare]}.")


def _primary(cluster: ClusterFiles, names: list[str], asked: str | None) -> str | None:
    if asked is not None:
        _require_user(PRIMARY, cluster, names, asked)
        return asked
    if usual := [name for name in _USUAL_PRIMARIES if name in names]:
        return usual[0]
    if len(names) > 1:
        raise OperatorError(
            f"The cluster {cluster.name} has the users {', '.join(names)}, and none is openstack or cinder. Set "
            f"{PRIMARY} to the one whose secret gets the FSID as its UUID, as in {{{cluster.name}: {names[0]}}}."
        )
    return names[0] if names else None


def _require_user(variable: str, cluster: ClusterFiles, names: list[str], name: str) -> None:
    if name in names:
        return
    left_out = "is never sent" if name.startswith(BOOTSTRAP) else f"is in {EXCLUDED}"
    why = left_out if name in cluster.keys else "has no keyring"
    raise OperatorError(
        f"{variable} names client.{name}, which {why} for the cluster {cluster.name}. That cluster's users are: "
        f"{', '.join(names) or 'none'}. The variable can be a map by cluster."
    )


def _uuids_by_hand(cluster: ClusterFiles, names: list[str], given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise OperatorError(f"{UUIDS}.{cluster.name} must be a map from user to UUID.")
    fixed = {}
    for name, value in given.items():
        _require_user(UUIDS, cluster, names, user_id(name))
        if (parsed := parse_uuid(str(value))) is None:  # Not quoted, since it may be a key pasted by mistake.
            raise OperatorError(f"{UUIDS}.{cluster.name}.{name} is not a UUID. Use one that `uuidgen` prints.")
        fixed[user_id(name)] = parsed
    return fixed


def _refuse_shared_uuids(users: list[CephUser]) -> None:
    holders: dict[str, CephUser] = {}
    for user in users:
        if (other := holders.setdefault(user.uuid, user)) is not user:
            same = other.cluster != user.cluster and other.fsid == user.fsid
            raise OperatorError(
                f"{other} and {user} would both get the UUID {user.uuid}. "
                + ("The two clusters have one FSID: remove one's files, or give" if same else "Give")
                + f" one of the users another UUID in {UUIDS}."
            )


def is_unused_keyring(file: SourceFile, chosen: Sequence[CephUser]) -> bool:
    """A keyring of excluded users, such as the administrator's, changes nothing on a host."""
    return file.path.name.endswith("keyring") and not any(user.key in file.text for user in chosen)
