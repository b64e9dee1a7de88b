"""Keeps a host's name and compute_id as the control plane knows them, since its instances hang on both."""

from __future__ import annotations

import socket
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from .._core import UNCHANGED, Host, OperatorError, atomic
from .._core.records import STATE_DIR
from .._openstack.api import Api
from .wanted import ExpectedService

RECORD = "nova/identity"


def id_files(state_path: str) -> list[str]:
    """Nova looks beside its configuration file as well as in its state directory."""
    return [f"{state_path}/compute_id", "/etc/nova/compute_id"]


def read_compute_id(host: Host, files: list[str]) -> str | None:
    found = {}
    for path in files:
        if host.path(path).exists():
            try:
                found[str(uuid.UUID(host.read(path).strip()))] = path
            except ValueError:
                raise OperatorError(f"{path} holds no UUID. Put this hypervisor's ID back in it.") from None
    if len(found) > 1:
        raise OperatorError(f"{' and '.join(found.values())} differ. Remove the one that is not this hypervisor's.")
    return next(iter(found), None)


@dataclass(frozen=True)
class Identity:
    host: Host
    wanted: ExpectedService
    state_path: str

    @property
    def file(self) -> str:
        return id_files(self.state_path)[0]

    def compute_id(self) -> str | None:
        return read_compute_id(self.host, id_files(self.state_path))

    def check(self) -> None:
        """Compare with what this host was when it last came up."""
        known, found, given = self.host.records.read(RECORD), self.compute_id(), self.wanted.compute_id
        if found and given and found != given:
            raise OperatorError(f"edpm_nova_compute_id is {given}, but this host's is {found}. Correct it.")
        if not known:
            return
        if known["host"] != (name := self.wanted.name):
            fault = f"Nova knows this host as {known['host']}, not {name}. Set canonical_hostname to the former."
        elif known["hostname"] != _hostname():
            fault = f"This host's hostname was {known['hostname']} and is now {_hostname()}. Change it back."
        elif known["compute_id"] != (found or given):
            fault = (
                f"This host's compute_id is {known['compute_id']}, but {self.file} "
                f"{f'holds {found}' if found else 'is missing'}. Put it back, or correct edpm_nova_state_path."
            )
        else:
            return
        raise OperatorError(
            f"{fault} To make it a new host on purpose, empty it, delete its compute service, and remove its "
            f"compute_id file and {STATE_DIR}/{RECORD}.json.{UNCHANGED}"
        )

    def conflicts(self, api: Api) -> Iterator[str]:
        """A host that has never come up under us may be adopted, cloned or reinstalled: ask the control plane."""
        if self.host.records.read(RECORD):
            return
        name, compute_id = self.wanted.name, self.compute_id() or self.wanted.compute_id
        if not compute_id and api.service(name):
            yield (
                f"Nova already has a compute service named {name}, but {self.file} is missing. If this is that "
                "host, set edpm_nova_compute_id to its ID in `openstack hypervisor list`. If not, correct "
                "canonical_hostname or delete the old service."
            )
        if compute_id and (owner := api.host_of(compute_id)) not in (None, name):
            yield (
                f"Nova knows the compute_id {compute_id} as the host {owner}, not {name}. If this is that host, "
                f"set canonical_hostname to {owner}. If it is a copy of it, remove {self.file}."
            )

    def lacks_file(self) -> bool:
        return bool(self.wanted.compute_id) and not self.compute_id()

    def write_file(self) -> None:
        """The file is no part of a batch, so that nothing ever prunes it."""
        if self.wanted.compute_id and self.lacks_file():
            owner = self.host.path(self.state_path).stat()
            atomic.write(self.host.path(self.file), self.wanted.compute_id.encode(), 0o644, owner.st_uid, owner.st_gid)

    def remember(self) -> None:
        record = {"host": self.wanted.name, "hostname": _hostname(), "compute_id": self.compute_id()}
        self.host.records.write(RECORD, record)


def _hostname() -> str:
    """libvirt completes a short name from DNS, so only the first label is surely part of the hypervisor's name."""
    return socket.gethostname().partition(".")[0]
