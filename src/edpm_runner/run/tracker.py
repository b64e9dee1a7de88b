"""Follows a run, and works out each host's result and its new records."""

import secrets
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..core.catalog import COLLECTION, Playbook
from ..core.decide import Digests, Record, summaries_for
from ..core.model import Finding, HostReport, Result
from ..execution.events import FAILED, OK, STARTED, Event
from ..execution.exchange import Entry
from ..execution.process import Exit

_MAX_MESSAGE = 4000


@dataclass
class _Host:
    # Each role's inputs, each time that they were read.
    read: dict[str, list[Digests]] = field(default_factory=lambda: defaultdict(list))
    # The roles that may have changed the host.
    begun: set[str] = field(default_factory=set)
    place: str = ""
    completed: bool = False
    changed: bool = False
    # Check mode or tags left tasks out.
    partial: bool = False
    # The collection changed the host in a way that no role's inputs describe.
    changed_outside_roles: bool = False
    failure: Event | None = None
    # Even if the playbook rescued or ignored it.
    had_failure: bool = False
    findings: list[Finding] = field(default_factory=list)
    removed: bool = False
    status: dict[str, object] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    restarts: set[str] = field(default_factory=set)
    reloads: set[str] = field(default_factory=set)
    # Another state directory deployed it last.
    other_state: bool = False
    # The role or playbook in which it is, and its last task there. Empty until its batch has begun.
    stage: str = ""
    task: str = ""
    in_task: bool = False
    half_changed: bool = False


class Tracker:
    def __init__(self, playbook: Playbook, due: Mapping[str, HostReport], *, check: bool = False) -> None:
        self._playbook, self._catalog, self._due = playbook, playbook.catalog, due
        self._hosts = {host: _Host() for host in due}
        self._check, self._torn = check, False
        self.summary: list[str] = []
        # Once Ansible has ended, and why if it did not end by itself.
        self.ended: Exit | None = None
        self._warned: dict[str, dict[str, None]] = defaultdict(dict)

    def read_journal(self, entry: Entry) -> None:
        self._torn |= entry["event"] == "torn"
        if entry["event"] == "summary":
            self.summary.append(entry["text"])
        if (host := self._hosts.get(entry.get("host", ""))) is None:
            return
        host.partial |= not entry["whole"]
        if entry["event"] in ("reading", "applying"):
            host.read[entry["role"]].append(entry["digests"])
            host.place = entry["place"]
            host.begun |= {entry["role"]} if entry["event"] == "applying" else set()
        elif entry["event"] == "verified":
            host.findings += [Finding(**finding) for finding in entry["findings"]]
        elif entry["event"] == "status":
            host.status |= entry["fields"]
        elif entry["event"] == "other_state":
            host.other_state = True
        elif entry["event"] == "forget":
            host.removed = True
        elif entry["event"] == ("complete" if self._playbook.roles else "finish"):
            host.completed = True

    def read_event(self, event: Event) -> None:
        if event.action != f"{COLLECTION}.internal_preflight":  # The plan has given those.
            self._read_warnings(event)
        if (host := self._hosts.get(event.host)) is None:
            return
        role = event.role.removeprefix(f"{COLLECTION}.")
        self._read_progress(host, role, event)
        if event.changed and event.kind in (OK, FAILED):
            host.changed = True
            host.changes += event.changes if self._check or self._playbook.day_two else ()
            host.restarts.update(event.restarts)
            host.reloads.update(event.reloads)
            in_role = role in (*self._catalog.roles, "edpm_common")
            ours = event.action.startswith(f"{COLLECTION}.")
            host.changed_outside_roles |= ours and not in_role and not self._playbook.roles
        host.had_failure |= event.failed
        if event.failed and not event.ignore_errors:
            host.failure = event

    def warnings(self) -> list[str]:
        return [f"{', '.join(hosts)}: {text}" if hosts else text for text, hosts in self._warned.items()]

    def report(self, name: str) -> HostReport:
        host = self._hosts[name]
        report = replace(self._due[name], findings=list(host.findings), removed=host.removed)
        report = replace(report, changes=[*host.changes], restarts=sorted(host.restarts), reloads=sorted(host.reloads))
        if host.completed:
            return replace(report, result=Result.CHANGED if host.changed else Result.UNCHANGED)
        if failure := host.failure:
            result = Result.FAILED if failure.kind == FAILED else Result.UNREACHABLE
            return replace(report, result=result, task=failure.task, message=failure.message[:_MAX_MESSAGE])
        if host.stage and not self.ended:
            return replace(report, result=Result.RUNNING, task=host.stage)
        began = not self._playbook.roles or host.begun - self._catalog.control_plane
        if self.ended and (host.half_changed or (self.ended.stopped and host.in_task and began)):
            why = self.ended.stopped or "The run was halted."
            message = f"{why} The host was in {host.stage}, and may be half changed. Run again to finish it."
            return replace(report, result=Result.FAILED, task=host.task, message=message)
        return replace(report, result=Result.NOT_REACHED)

    def has_failure(self) -> bool:
        return any(host.failure and not host.completed for host in self._hosts.values())

    def status(self, name: str) -> Mapping[str, object]:
        return self._hosts[name].status

    def had_other_state(self, name: str) -> bool:
        return self._hosts[name].other_state

    def new_records(self, name: str, before: Mapping[str, Record], run_id: str) -> dict[str, Record]:
        host = self._hosts[name]
        if not host.completed or host.partial or host.changed_outside_roles or self._torn or self._playbook.day_two:
            return {}
        if host.had_failure and not self._playbook.roles:
            return {}
        new: dict[str, Record] = {}
        for role in self._catalog.roles.values():
            if self._is_applied(host, role.name):
                after = summaries_for(role, {**before, **new})
                digests, serial = host.read[role.name][0], secrets.token_hex(8)
                new[role.name] = Record(digests, after, host.place, time.time(), run_id, serial=serial)
            elif role.name in before.keys() - host.begun:
                for other in {*role.prepares_for} & (new.keys() - before.keys()):
                    old = new.get(role.name, before[role.name])
                    new[role.name] = replace(old, after={**old.after, other: new[other].summary})
        return new

    def untouched(self, name: str, role: str) -> bool:
        """Ask only once Ansible has ended."""
        host = self._hosts[name]
        unknown = self._torn or host.changed_outside_roles or host.other_state
        return not (unknown or role in host.begun or role in self._playbook.outdates)

    def unrecorded(self) -> list[str]:
        """A warning for each host that completed a deploying playbook, and still is not current."""
        why = "the run's journal could not be written" if self._torn else "its inputs changed during the run"
        return [
            f"{name} stays pending, since {why}."
            for name, host in self._hosts.items()
            if host.completed and not (host.partial or self._check)
            if any(self._torn or not self._is_applied(host, role) for role in self._due[name].roles)
        ]

    def _read_progress(self, host: _Host, role: str, event: Event) -> None:
        # A deploying playbook first reaches all hosts and prepares the control plane, which changes none of them.
        preparing = self._playbook.roles and not host.stage and (not role or role in self._catalog.control_plane)
        if self._check or preparing:
            return
        host.half_changed |= event.changed and event.kind in (OK, FAILED)
        if event.kind.startswith("runner_on_"):
            host.in_task = event.kind == STARTED
        if event.kind == STARTED:
            host.stage = role if role and role != "edpm_common" else host.stage or self._playbook.name
            host.task = event.task

    def _read_warnings(self, event: Event) -> None:
        # Ansible prints each warning once, so only the tasks' results tell which hosts it concerns.
        for warning in event.warnings:
            self._warned[warning][event.host] = None
        for line in () if event.warnings else event.output:
            if line.startswith("[WARNING]: "):
                self._warned.setdefault(line.removeprefix("[WARNING]: "), {})

    def _is_applied(self, host: _Host, role: str) -> bool:
        # In the operator's playbook, a role of the control plane may have been only its first half.
        whole = role not in self._catalog.control_plane or bool(self._playbook.roles)
        return whole and role in host.begun and all(digests == host.read[role][0] for digests in host.read[role])
