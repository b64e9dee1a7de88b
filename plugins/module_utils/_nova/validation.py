"""Whether the Nova that a host has can work with what is wanted."""

import socket
from urllib.parse import urlsplit

from .._core import UNCHANGED, Host, OperatorError
from .._virt.secret_files import SECRETS_DIR
from . import account, ownership, parsers, schema
from .options import parse, value
from .release import Release, last_good
from .wanted import CONFIG, NovaWanted

# These options came with Nova 2023.1, as compute_id did.
SINCE_2023_1 = (("libvirt", "cpu_power_management"), ("filter_scheduler", "pci_in_placement"))


def check_options(host: Host, wanted: NovaWanted, release: Release) -> schema.Schema:
    """Returns the options that the release knows, or none if it is not on the host yet."""
    if not (python := release.python):
        return {}
    known = schema.load(host, python, release.version)
    if not any(option in known.get(section, {}) for section, option in SINCE_2023_1):
        problem = "This host's Nova is older than 2023.1 (Antelope), the oldest that is supported. Upgrade it."
        if not ((good := last_good(host)[0]) and good.version):
            raise OperatorError(f"{problem}{UNCHANGED}")
        host.warn(problem)
    for warning in schema.check(known, wanted.config, wanted.origins, wanted.allowed_options):
        host.warn(warning)
    parsers.check(host, python, release.version, wanted)
    return known


def user_conflicts(host: Host, wanted: NovaWanted, uid: int) -> list[str]:
    """Why nova-compute cannot run as the user with this number."""
    logins = account.login_conflicts(uid) if wanted.ssh else ()
    return [*ownership.conflicts(host, wanted.state_path, wanted.instances_path, uid), *logins]


def check_secret(host: Host, wanted: NovaWanted) -> None:
    if (uuid := wanted.foreign_secret) and not host.path(f"{SECRETS_DIR}/{uuid}.xml").exists():
        raise OperatorError(
            f"This host's libvirt has no secret {uuid}, which [libvirt] rbd_secret_uuid names, so no instance could "
            "start. Take the option out, or give the UUID to its user in edpm_ceph_client_secret_uuids. If the secret "
            f"comes by other means, list libvirt.rbd_secret_uuid in edpm_nova_allowed_options.{UNCHANGED}"
        )


def warn_of_closed_ovsdb(host: Host, wanted: NovaWanted) -> None:
    """Open vSwitch listens on no port until it is told to, and Nova finds that out only when it plugs one."""
    if not host.path("/run/openvswitch/db.sock").exists():
        return
    address = value(parse([(CONFIG, wanted.config)]), "os_vif_ovs.ovsdb_connection") or "tcp:127.0.0.1:6640"
    try:
        if address.startswith("tcp:"):
            place = urlsplit(f"//{address[4:]}")
            socket.create_connection((place.hostname, place.port or 6640), 30).close()
    except (OSError, ValueError):
        host.warn(
            f"Open vSwitch runs here, but Nova cannot reach its database at {address}, so no instance gets a port. "
            "Run `ovs-vsctl set-manager ptcp:6640:127.0.0.1`, or set [os_vif_ovs] ovsdb_connection."
        )
