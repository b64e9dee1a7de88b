"""All the checks of one host. One that breaks or hangs is a finding, and the others still run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree

from .._core import (
    UNCHANGED,
    Certificate,
    Change,
    Component,
    Finding,
    Host,
    Identifier,
    OperatorError,
    UnhealthyError,
    Wanted,
)
from .._core.secrecy import masked
from .._core.timeouts import within
from .._libvirt.interface import manages_daemons
from .._run import components, deploy
from .._virt.connection import DEFAULT_URI, connect, failure
from . import drift

_DRIVERS = {"qemu": "libvirt", "secret": "libvirt's store of secrets"}


@dataclass
class Inspection:
    """uuid is libvirt's for the host. Without one, the host has no traits, and is compared with no other."""

    findings: list[Finding] = field(default_factory=list)
    certificates: list[Certificate] = field(default_factory=list)
    identifiers: list[Identifier] = field(default_factory=list)
    uuid: str | None = None
    traits: dict[str, object] = field(default_factory=dict)


def inspect(host: Host, tasks: Mapping[str, deploy.Task], timeout: int, key: str = "") -> Inspection:
    """Without a key for digests, the host is checked alone."""
    return _Inspector(host.read_only(), tasks, timeout, key).run()


def plan_and_inspect(
    host: Host, tasks: Mapping[str, deploy.Task], timeout: int, state: Mapping[str, str] | None = None
) -> tuple[deploy.Plan, Inspection | None]:
    """Saves a round trip on a canary that has nothing to do."""
    plan = deploy.plan(host, tasks, state)
    return plan, None if plan.pending else inspect(host, tasks, timeout)


class _Inspector:
    def __init__(self, host: Host, tasks: Mapping[str, deploy.Task], timeout: int, key: str) -> None:
        self._host, self._tasks, self._timeout, self._key = host, tasks, timeout, key
        self._roles = components.for_all(host, {role: task.wanted for role, task in tasks.items()})
        self._found = Inspection()
        self._broken: list[Finding] = []

    def run(self) -> Inspection:
        # The plans come first, since a connection would start a daemon that has failed.
        for role in self._roles:
            self._drift(role)
        needs = {role: set(component.libvirt_drivers()) for role, component in self._roles.items()}
        drivers = [driver for driver in _DRIVERS if any(driver in each for each in needs.values())]
        silent = self._silent(drivers)
        cut_off = {role for role in self._roles if needs[role] & silent}
        for role, component in self._roles.items():
            self._health(role, component)
        if self._key and drivers and "qemu" not in silent:
            self._check("", self._read_uuid)
            for role in self._roles.keys() - cut_off:
                self._traits(role)
        # The daemon's finding explains those.
        findings = [*self._found.findings, *(finding for finding in self._broken if finding.role not in cut_off)]
        safe = (replace(each, problem=masked(each.problem, self._host.secrets)) for each in findings)
        return replace(self._found, findings=list(dict.fromkeys(safe)))

    def _drift(self, role: str) -> None:
        changes = [Change(f"the package {name} is missing") for name in self._tasks[role].missing_packages]
        # What a plan has yielded counts, even if it then breaks.
        self._check(role, lambda: changes.extend(self._roles[role].drift(alone=not self._key)))
        self._found.findings += drift.findings(role, changes)

    def _health(self, role: str, component: Component[Wanted]) -> None:
        self._check(role, lambda: self._found.findings.extend(component.health(alone=not self._key)))
        self._check(role, lambda: self._found.certificates.extend(component.certificates()))
        self._check(role, lambda: self._found.identifiers.extend(component.identifiers()))

    def _traits(self, role: str) -> None:
        self._check(role, lambda: self._found.traits.update({role: self._roles[role].traits(self._key)}))

    def _read_uuid(self) -> None:
        with connect() as connection:
            self._found.uuid = ElementTree.fromstring(connection.getCapabilities()).findtext("host/uuid")

    def _silent(self, drivers: list[str]) -> set[str]:
        """The first driver that does not answer, and those after it, which are reached through it."""
        for place, driver in enumerate(drivers):
            if cause := failure(DEFAULT_URI, self._timeout, secrets=driver == "secret"):
                task = self._tasks.get("edpm_libvirt")
                theirs = bool(task and not manages_daemons(task.wanted))
                advice = "Read `journalctl -u 'virt*' -u libvirtd` for the cause. "
                advice += "Then start its daemons." if theirs else "Restart a daemon that hangs, and else run deploy."
                problem = f"{_DRIVERS[driver]} does not answer: {cause}."
                self._found.findings += [Finding("daemon", "" if theirs else "edpm_libvirt", problem, advice, theirs)]
                return set(drivers[place:])
        return set()

    def _check(self, role: str, check: Callable[[], object]) -> None:
        try:
            within(self._timeout + (self._roles[role].extra_seconds if role else 0), check)
        except UnhealthyError as error:
            self._found.findings.append(Finding(error.kind, role, f"{self._cause(error)}.", error.advice))
        except Exception as error:
            problem = f"The check of {role or 'what migration needs'} stopped: {self._cause(error)}."
            self._broken.append(Finding("broken", role, problem, "Fix that, and verify again."))

    def _cause(self, error: Exception) -> str:
        """The message of an error that is not ours might quote a secret."""
        text = str(error) if isinstance(error, (OperatorError, OSError)) else type(error).__name__
        return " ".join(masked(text, self._host.secrets).removesuffix(UNCHANGED).split()).rstrip(".")
