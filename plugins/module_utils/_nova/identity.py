"""Keeps a host's name and compute_id as the control plane knows them, since its instances hang on both."""

from __future__ import annotations

import os
import socket
import uuid
from dataclasses import dataclass
from pathlib import Path

from .._core import records as _state
from .._core.errors import OperatorError
from .._openstack.client import Cloud, CloudError
from .._openstack.states import Service

# Nova looks beside its configuration file as well as in its state folder.
BESIDE_CONFIG = Path("/etc/nova/compute_id")
_RECORD = "nova/identity"


@dataclass(frozen=True)
class Identity:
    """pinned is the compute_id that the operator gave, if any."""

    host: str
    state_path: Path
    pinned: str | None

    @property
    def file(self) -> Path:
        return self.state_path / "compute_id"

    def compute_id(self) -> str | None:
        found = set()
        for path in (self.file, BESIDE_CONFIG):
            try:
                found.add(str(uuid.UUID(path.read_text().strip())))
            except FileNotFoundError:
                continue
            except ValueError:
                raise OperatorError(f"{path} holds no UUID. Put this hypervisor's ID back in it.") from None
        if len(found) > 1:
            raise OperatorError(
                f"{self.file} and {BESIDE_CONFIG} differ. Remove the one that is not this hypervisor's."
            )
        return found.pop() if found else None

    def check(self) -> None:
        """Compare with what this host was when it last came up."""
        known, found = _state.read_record(_RECORD), self.compute_id()
        if found and self.pinned and found != self.pinned:
            raise OperatorError(f"edpm_nova_compute_id is {self.pinned}, but this host's is {found}. Correct it.")
        if not known:
            return
        if known["host"] != self.host:
            fault = f"Nova knows this host as {known['host']}, not {self.host}. Set canonical_hostname to the former."
        elif known["hostname"] != _hostname():
            fault = f"This host's hostname was {known['hostname']} and is now {_hostname()}. Change it back."
        elif known["compute_id"] != (found or self.pinned):
            fault = (
                f"This host's compute_id is {known['compute_id']}, but {self.file} "
                f"{f'holds {found}' if found else 'is missing'}. Put it back, or correct edpm_nova_state_path."
            )
        else:
            return
        raise OperatorError(
            f"{fault} To make it a new host on purpose, empty it, delete its compute service, and remove its "
            f"compute_id file and {_state.STATE_DIR / _RECORD}.json. Nothing was changed."
        )

    def check_newcomer(self, cloud: Cloud, service: Service | None) -> None:
        """A host that has never come up under us may be adopted, cloned or reinstalled: ask the control plane."""
        if _state.read_record(_RECORD):
            return
        compute_id = self.compute_id() or self.pinned
        if service and not compute_id:
            raise OperatorError(
                f"Nova already has a compute service named {self.host}, but {self.file} is missing. If this is that "
                "host, set edpm_nova_compute_id to its ID in `openstack hypervisor list`. If not, correct "
                "canonical_hostname or delete the old service. Nothing was changed."
            )
        if compute_id and (owner := _owner(cloud, compute_id)) not in (None, self.host):
            raise OperatorError(
                f"Nova knows the compute_id {compute_id} as the host {owner}, not {self.host}. If this is that host, "
                f"set canonical_hostname to {owner}. If it is a copy of it, remove {self.file}. Nothing was changed."
            )

    def check_can_pass_to(self, uid: int) -> None:
        """edpm-ansible may have made the file immutable, and then not even root can give it to another user."""
        if uid >= 0 and self.file.exists() and self.state_path.stat().st_uid != uid and _is_immutable(self.file):
            raise OperatorError(
                f"{self.file} is immutable, and must pass to the user number {uid}. Run `chattr -i {self.file}` on "
                "the host, and run again. Nothing was changed."
            )

    def is_owed_file(self) -> bool:
        return bool(self.pinned) and not self.compute_id()

    def write_pinned(self) -> None:
        """The file is no part of a batch, so that nothing ever prunes it."""
        if self.pinned and self.is_owed_file():
            folder = os.stat(self.state_path)
            _state.stage(self.file, self.pinned.encode(), 0o644, folder.st_uid, folder.st_gid).replace(self.file)

    def remember(self) -> None:
        _state.write_record(_RECORD, {"host": self.host, "hostname": _hostname(), "compute_id": self.compute_id()})


def _hostname() -> str:
    """libvirt completes a short name from DNS, so only the first label is surely part of the hypervisor's name."""
    return socket.gethostname().partition(".")[0]


def _is_immutable(path: Path) -> bool:
    """The kernel denies write access to such a file, whoever asks."""
    return not os.access(path, os.W_OK) and not os.statvfs(path).f_flag & os.ST_RDONLY


def _owner(cloud: Cloud, compute_id: str) -> str | None:
    try:
        return str(cloud.get("compute", f"/os-hypervisors/{compute_id}")["hypervisor"]["service"]["host"])
    except CloudError as error:
        if error.status != 404:
            raise
        return None
