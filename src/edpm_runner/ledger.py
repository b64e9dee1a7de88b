"""Follows a run, and works out each host's result and which records it has earned."""

from __future__ import annotations

import dataclasses
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .decide import Digests, Record, summaries_for
from .model import Finding, HostReport, Result
from .playbooks import CELLS, COLLECTION, ROLES, Playbook
from .process import FAILURES

_MAX_MESSAGE = 4000


@dataclasses.dataclass
class _Host:
    # Each role's inputs, each time that they were read.
    read: dict[str, list[Digests]] = dataclasses.field(default_factory=lambda: defaultdict(list))
    # The roles that may have changed the host.
    begun: set[str] = dataclasses.field(default_factory=set)
    place: str = ""
    completed: bool = False
    changed: bool = False
    # Check mode or tags left tasks out.
    partial: bool = False
    # The collection changed the host in a way that no role's inputs describe.
    disturbed: bool = False
    failure: HostReport | None = None
    # A task failed, even if the playbook rescued or ignored that.
    stumbled: bool = False
    findings: list[Finding] = dataclasses.field(default_factory=list)
    removed: bool = False


class Ledger:
    def __init__(self, playbook: Playbook, due: Mapping[str, HostReport]) -> None:
        self._playbook, self._due = playbook, due
        self._hosts = {host: _Host() for host in due}
        self._torn = False
        self._warned: dict[str, dict[str, None]] = defaultdict(dict)

    def read_journal(self, entry: Mapping[str, Any]) -> None:
        self._torn |= entry["event"] == "torn"
        if (host := self._hosts.get(entry.get("host", ""))) is None:
            return
        host.partial |= not entry["whole"]
        if entry["event"] in ("reading", "applying"):
            host.read[entry["role"]].append(entry["digests"])
            host.place = entry["place"]
            host.begun |= {entry["role"]} if entry["event"] == "applying" else set()
        elif entry["event"] == "verified":
            host.findings += [Finding(**finding) for finding in entry["findings"]]
        elif entry["event"] == "forget":
            host.removed = True
        elif entry["event"] == ("complete" if self._playbook.roles else "finish"):
            host.completed = True

    def read_event(self, event: Mapping[str, Any]) -> None:
        if event.get("resolved_action") != f"{COLLECTION}.internal_preflight":  # The plan has given those.
            self._read_warnings(event)
        self._read_result(event)

    def warnings(self) -> list[str]:
        return [f"{', '.join(hosts)}: {text}" if hosts else text for text, hosts in self._warned.items()]

    def report(self, name: str) -> HostReport:
        host = self._hosts[name]
        due = dataclasses.replace(self._due[name], findings=list(host.findings), removed=host.removed)
        if host.completed:
            return dataclasses.replace(due, result=Result.CHANGED if host.changed else Result.UNCHANGED)
        if failure := host.failure:
            return dataclasses.replace(due, result=failure.result, task=failure.task, message=failure.message)
        return dataclasses.replace(due, result=Result.NOT_REACHED)

    def earned(self, name: str, before: Mapping[str, Record], run_id: str) -> dict[str, Record]:
        """The new records of a host."""
        host = self._hosts[name]
        if not host.completed or host.partial or host.disturbed or self._torn or self._playbook.day_two:
            return {}
        if host.stumbled and not self._playbook.roles:
            return {}
        earned: dict[str, Record] = {}
        for role in (role for role in ROLES if self._is_sure(name, role)):
            after = summaries_for(role, {**before, **earned})
            earned[role] = Record(host.read[role][0], after, host.place, time.time(), run_id)
        return earned

    def untouched(self, name: str, role: str) -> bool:
        """Ask only once Ansible has ended."""
        host = self._hosts[name]
        return not (self._torn or host.disturbed or role in host.begun or role in self._playbook.outdates)

    def unrecorded(self, name: str) -> str:
        """Why a host that completed a deploying playbook is not current, if that is so."""
        host, roles = self._hosts[name], self._due[name].roles
        if not roles or not host.completed or host.partial:
            return ""
        if self._torn:
            return "the run's journal could not be written"
        return "" if all(self._is_sure(name, role) for role in roles) else "its inputs changed during the run"

    def _read_warnings(self, event: Mapping[str, Any]) -> None:
        # Ansible prints each warning once, so only the tasks' results tell which hosts it concerns.
        for warning in event.get("warnings", ()):
            self._warned[warning][event.get("host", "")] = None
        for line in () if event.get("warnings") else event["output"]:
            if line.startswith("[WARNING]: "):
                self._warned.setdefault(line.removeprefix("[WARNING]: "), {})

    def _read_result(self, event: Mapping[str, Any]) -> None:
        if (host := self._hosts.get(event.get("host", ""))) is None:
            return
        kind = event["event"]
        if kind in ("runner_on_ok", "runner_on_failed"):
            # A task with no_log hides its result, but not the first word of its line.
            changed = bool(event["changed"]) or any(line.startswith("changed: [") for line in event["output"])
            host.changed |= changed
            role = str(event.get("resolved_role") or event.get("role", "")).removeprefix(f"{COLLECTION}.")
            ours = str(event.get("resolved_action")).startswith(f"{COLLECTION}.")
            host.disturbed |= changed and ours and role not in (*ROLES, "edpm_common") and not self._playbook.roles
        if kind in FAILURES:
            host.stumbled = True
            if not event.get("ignore_errors"):
                result = Result.FAILED if kind == "runner_on_failed" else Result.UNREACHABLE
                host.failure = HostReport(result, task=event.get("task", ""), message=event["message"][:_MAX_MESSAGE])

    def _is_sure(self, name: str, role: str) -> bool:
        host = self._hosts[name]
        # In the operator's playbook, the cells' role may have been only its first half.
        whole = role != CELLS or bool(self._playbook.roles)
        return whole and role in host.begun and all(digests == host.read[role][0] for digests in host.read[role])
