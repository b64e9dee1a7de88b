"""What drain, reboot and scale_in must know of a host, and what the host remembers for a run that may be killed."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from .._core import Host, OperatorError
from .._nova import interface as nova
from .._system import systemd
from .._virt import guests
from .._virt.connection import Domain, connect, ignoring

REBOOT, SCALE_IN, DRAIN = "reboot", "scale_in", "drain"


@dataclass(frozen=True)
class Job:
    """What a run that has not finished with the host needs in order to do so. The fields are the stored format."""

    # The boot in which a reboot began, and whether the service is to be enabled after it.
    boot_id: str | None = None
    enable: bool | None = None
    # Why the service was disabled before a drain, if it was.
    reason: str | None = None
    # The IDs of the instances that were shut down, and of those that were migrated cold.
    stopped: Sequence[str] = ()
    moved_cold: Sequence[str] = ()
    # The names of the host's hypervisors by their IDs, which Nova forgets along with the service.
    nodes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Guest:
    """The key of a vTPM or of an encrypted volume belongs to the instance's owner, and no administrator can read it."""

    name: str
    running: bool
    tpm: bool = False
    encrypted: bool = False


@dataclass(frozen=True)
class State:
    """guests are libvirt's, by UUID. foreign_units would start a nova-compute that is not ours."""

    job: Job = field(default_factory=Job)
    boot_id: str = ""
    systemd: bool = True
    compute_id: str | None = None
    nova_runs: bool = False
    foreign_units: Sequence[str] = ()
    guests: dict[str, Guest] = field(default_factory=dict)

    @property
    def has_rebooted(self) -> bool:
        return self.job.boot_id not in (None, self.boot_id)


def gather(host: Host, playbook: str, state_path: str) -> State:
    return State(
        job=Job(**host.records.read(f"{playbook}/job")),
        boot_id=host.boot_id(),
        systemd=systemd.is_running(host),
        compute_id=nova.compute_id(host, state_path),
        nova_runs=nova.is_running(host),
        foreign_units=nova.foreign_unit_files(host),
        guests=_guests(host, for_good=playbook != REBOOT),
    )


def store(host: Host, playbook: str, job: Job) -> None:
    with host.records.locked():
        if record := {name: value for name, value in dataclasses.asdict(job).items() if value or value is False}:
            host.records.write(f"{playbook}/job", record)
        else:
            host.records.remove(f"{playbook}/job")


def _guests(host: Host, *, for_good: bool) -> dict[str, Guest]:
    """A host whose libvirt does not answer may still be rebooted or removed, if no guest would be lost."""
    try:
        with connect() as connection:
            return {each.UUIDString(): guest for each in connection.listAllDomains() if (guest := _guest(each))}
    except OperatorError as error:
        if guests.any_running(host):
            raise OperatorError(f"Guests run on this host, and cannot be listed. {error}") from None
        if for_good and host.glob("/etc/libvirt/qemu/*.xml"):
            raise OperatorError(f"Guests are defined on this host, and cannot be listed. {error}") from None
        return {}


def _guest(domain: Domain) -> Guest | None:
    """None for one that has just left."""
    with ignoring("NO_DOMAIN"):
        xml = ElementTree.fromstring(domain.XMLDesc())
        tpm, encryption = xml.findall("devices/tpm/backend[@type='emulator']"), xml.findall("devices/disk//encryption")
        return Guest(domain.name(), domain.ID() >= 0, bool(tpm), bool(encryption))
    return None
