"""All that keeps someone else's nova-compute from being adopted, found before any role changes the host."""

from .._core import Host, carry_out
from .._libvirt.interface import puppet_obstacles
from .._openstack.api import Api
from .._openstack.transport import ApiError
from .._system import accounts
from . import adoption, container, validation
from .existing import ExistingNova, running
from .identity import Identity
from .release import Release
from .wanted import USER, NovaWanted


def find(host: Host, wanted: NovaWanted, existing: ExistingNova, identity: Identity, api: Api) -> list[str]:
    """The control plane and Nova are asked only about a name and options that have passed the rest."""
    if found := [*adoption.obstacles(host, existing, wanted), *puppet_obstacles(host), *_of_user(host, wanted)]:
        return found
    try:
        if (wanted.enabled or running(host)) and (found := list(identity.conflicts(api))):
            return found
    except ApiError as error:
        return [f"The control plane cannot be asked whose compute_id this host has. {error}"]
    validation.check_options(host, wanted, _release(host, wanted))
    return []


def _of_user(host: Host, wanted: NovaWanted) -> list[str]:
    """The packages or the image may still be missing."""
    if not wanted.container:
        uid = user.pw_uid if (user := accounts.user(USER)) else wanted.package_uid
    elif not validation.user_conflicts(host, wanted, -1):  # Any number will do.
        return []
    elif host.which("podman"):
        uid = _release(host, wanted).uid
    else:
        return ["The number of the image's user must fit this host's files, and only podman can tell. Install it."]
    return validation.user_conflicts(host, wanted, uid) if uid >= 0 else []


def _release(host: Host, wanted: NovaWanted) -> Release:
    if wanted.container and host.which("podman"):
        carry_out(host, container.pull(host, wanted.container.image))
    return Release.of(host, wanted)
