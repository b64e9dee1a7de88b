"""Fits the users' secrets to those that a host already has, so that no UUID changes hands."""

import re
from collections.abc import Collection, Mapping, Sequence

from ....module_utils._core import OperatorError
from .users import PRIMARY, UUIDS, CephUser, derived_uuid

# Ours and edpm-ansible's usage names start with the cluster. Those of Ceph's manual and puppet-nova do not.
_USAGE = re.compile(r"(?:(?P<cluster>.+?)\.)??client\.(?P<user>\S+)(?: secret)?")


def usage_names(users: Sequence[CephUser], found: Mapping[str, str], made: Collection[str]) -> dict[str, str]:
    """The usage name for each user's UUID.

    found maps the UUID of each Ceph secret on the host to its usage name, and made are those that the role defined.
    """
    usages = {user.uuid: _usage_name(user, found.get(user.uuid), users, user.uuid in made) for user in users}
    uuids = {usage: uuid for uuid, usage in found.items()}
    for user in users:
        if (held := uuids.get(usages[user.uuid], user.uuid)) != user.uuid:
            raise OperatorError(
                f"On this host the secret of {user} has the UUID {held}, and it would move to {user.uuid}. "
                f"To keep it, set {_setting(user, held)}. Nothing was changed."
            )
    return usages


def _usage_name(user: CephUser, present: str | None, users: Sequence[CephUser], ours: bool) -> str:
    """libvirt cannot rename a usage, so a secret that is the user's own keeps whatever name it has."""
    if present is None or present == user.usage:
        return user.usage
    named = _USAGE.fullmatch(present)
    if named["user"] == user.name if named else user.uuid_by_hand:
        return present
    fate = "To have it removed, unless a guest refers to it" if ours else "To leave it alone"
    aside = f"{fate}, set {_setting(user, derived_uuid(user.fsid, user.name))}"
    if named is None:
        owner = f'the usage "{present}", which names no user'
        advice = f"If it is that user's, set {_setting(user, user.uuid)}. {aside}"
    else:
        owner, keep = f"client.{named['user']}", f"{PRIMARY}: {{{user.cluster}: {named['user']}}}"
        if user.uuid_by_hand:
            advice = f"Give client.{user.name} another UUID in {UUIDS}"
        elif any((other.cluster, other.name) == (user.cluster, named["user"]) for other in users):
            advice = f"To keep it, set {keep}"
        else:
            advice = f"To keep it, set {keep}, and see that this user has a keyring and is not excluded. {aside}"
    what = f"the FSID {user.uuid}" if user.uuid == user.fsid else f"the UUID {user.uuid}"
    raise OperatorError(
        f"On this host the secret under {what} belongs to {owner}, but it would go to {user}. "
        f"{advice}. Nothing was changed."
    )


def _setting(user: CephUser, uuid: str) -> str:
    return f"{UUIDS}: {{{user.cluster}: {{{user.name}: {uuid}}}}}"
