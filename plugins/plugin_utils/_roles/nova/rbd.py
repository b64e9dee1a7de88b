"""The Ceph user of instances' disks, and the libvirt secret that holds its key."""

from ....module_utils._core import OperatorError
from ..._inputs.reader import Inputs
from ..ceph_client import interface as ceph
from .layers import Layer, literal, text_of

_USER, _SECRET = ("libvirt", "rbd_user"), ("libvirt", "rbd_secret_uuid")


def options(inputs: Inputs, theirs: Layer) -> Layer:
    """Where the operator's own options name the user or the secret, the other must be the one that goes with it."""
    users, name, owner = ceph.users(inputs), text_of(theirs, _USER), _owner(inputs, theirs)
    if owner and name not in (None, owner.name):
        raise OperatorError(
            f"[libvirt] rbd_user is {name}, but rbd_secret_uuid (from {theirs[_SECRET].origin}) is that of {owner}. "
            "Take rbd_secret_uuid out, and the role writes the right one."
        )
    if _USER in theirs and _SECRET in theirs:
        return {}
    if not users:
        raise OperatorError(
            "Instances' disks are to be in Ceph, but there is no Ceph user. "
            "Set edpm_ceph_client_files_source to a directory with the cluster's .conf and a keyring."
        )
    user = owner or _choose(inputs, [user for user in users if (user.name == name if name else user.primary)], name)
    rows = {("libvirt", "images_rbd_ceph_conf"): f"/etc/ceph/{user.cluster}.conf", _USER: user.name, _SECRET: user.uuid}
    return {key: literal(key, text, "the role") for key, text in rows.items()}


def foreign_secret(inputs: Inputs, merged: Layer) -> str | None:
    """The secret that the options name, unless edpm_ceph_client makes it."""
    return None if _owner(inputs, merged) else _secret(merged)


def _secret(layer: Layer) -> str | None:
    return (text_of(layer, _SECRET) or "").lower() or None


def _owner(inputs: Inputs, layer: Layer) -> ceph.CephUser | None:
    return next((user for user in ceph.users(inputs) if user.uuid == _secret(layer)), None)


def _choose(inputs: Inputs, candidates: list[ceph.CephUser], name: str | None) -> ceph.CephUser:
    by_cluster = {user.cluster: user for user in candidates}
    if not by_cluster:
        raise OperatorError(f"[libvirt] rbd_user is {name}, but the host has no keyring for client.{name}. Add one.")
    cluster = inputs.get("edpm_nova_rbd_cluster") or (candidates[0].cluster if len(by_cluster) == 1 else None)
    if cluster not in by_cluster:
        raise OperatorError(
            f"Set edpm_nova_rbd_cluster to the cluster for instances' disks: {' or '.join(by_cluster)}."
        )
    return by_cluster[cluster]
