"""The names by which storage knows a host. Each is chosen once, and a record then keeps it."""

from __future__ import annotations

import re
import uuid
from dataclasses import dataclass, replace

from .._core import UNCHANGED, Host, OperatorError
from .._system.files import File, as_it_is, manifest
from .wanted import VolumesWanted

RECORD = "volumes/names"
BATCH = "volumes"
ISCSID = "iscsid"
_INITIATOR, _NQN, _HOST_ID = "/etc/iscsi/initiatorname.iscsi", "/etc/nvme/hostnqn", "/etc/nvme/hostid"
# edpm-ansible renames a host that lacks this file.
_NAMED = "/etc/iscsi/.initiator_reset"
_SESSIONS, _CONTROLLERS = "/sys/class/iscsi_session/*", "/sys/class/nvme-fabrics/ctl/nvme*"
_GUESTS = "/etc/libvirt/qemu/*.xml"
# Any of these shows that some storage may know the host by its present names.
_IN_USE = (_NAMED, _SESSIONS, _CONTROLLERS, "/etc/iscsi/nodes/*", "/var/lib/iscsi/nodes/*", _GUESTS)


@dataclass(frozen=True)
class Names:
    """The fields are those of the record."""

    initiator: str
    nqn: str
    host_id: str


def installed(host: Host) -> Names:
    initiator = re.findall(r"(?m)^\s*InitiatorName=(\S+)", host.read(_INITIATOR))
    return Names("".join(initiator[-1:]), host.read(_NQN).strip(), host.read(_HOST_ID).strip())


def choose(host: Host, wanted: VolumesWanted) -> Names:
    """A package names a host as it is installed, so an unused host may have the name of the image that it came from."""
    found, record = installed(host), host.records.read(RECORD)
    if not manifest(host, BATCH):  # A run was killed before it installed what it had chosen.
        record = {}
    own = Names(**record) if record else found if any(map(host.glob, _IN_USE)) else Names("", "", "")
    seed = uuid.uuid5(uuid.NAMESPACE_DNS, f"{host.read('/etc/machine-id').strip()}.{wanted.host_name}")
    nqn = wanted.host_nqn or own.nqn or f"nqn.2014-08.org.nvmexpress:uuid:{seed}"
    chosen = Names(
        wanted.initiator_name or own.initiator or f"iqn.2016-04.com.open-iscsi:{seed.hex}",
        nqn,
        # The kernel takes a host ID with one NQN only.
        own.host_id if own.host_id and nqn == own.nqn else str(uuid.uuid5(uuid.NAMESPACE_URL, nqn)),
    )
    for variable, old, new, pattern in (
        ("edpm_volumes_initiator_name", own.initiator, chosen.initiator, _SESSIONS),
        ("edpm_volumes_host_nqn", own.nqn, chosen.nqn, _CONTROLLERS),
    ):
        if old and old != new and (host.glob(pattern) or _guests_have_volumes(host)):
            raise OperatorError(
                f"{variable} is {new}, but volumes are attached here as {old}. Keep that name, or drain the host "
                f"first.{UNCHANGED}"
            )
    return chosen


def _guests_have_volumes(host: Host) -> bool:
    """A guest that is shut off may have no session, while the storage still expects the old name."""
    return any("<disk type='block'" in host.read(path) for path in host.glob(_GUESTS))


def files(host: Host, names: Names) -> list[File]:
    """A file that has the name already keeps its text, so that nothing restarts."""
    found = installed(host)

    def file(path: str, text: str, *, same: bool) -> File:
        return replace(as_it_is(host, path) if same else File(path, text), notify=(ISCSID,) * (path == _INITIATOR))

    return [
        file(_INITIATOR, f"InitiatorName={names.initiator}\n", same=names.initiator == found.initiator),
        file(_NQN, f"{names.nqn}\n", same=names.nqn == found.nqn),
        file(_HOST_ID, f"{names.host_id}\n", same=names.host_id == found.host_id),
        File(_NAMED, "", mode="0600"),
    ]


def has_sessions(host: Host) -> bool:
    return bool(host.glob(_SESSIONS))
