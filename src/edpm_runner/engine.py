"""One run, from the decision to the records.

Before Ansible starts, the records of all that may run are withdrawn on disk. A host that completes gets new ones at
once. When Ansible has ended, the roles that never began get their old ones back. So a kill at any moment can only
cause a rerun.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from . import history, records
from .decide import Record, due_roles
from .errors import NotStarted, RunnerError
from .exchange import Exchange
from .executor import Executor, Plan, complaint
from .ledger import Ledger
from .model import HostReport, Listener, Progress, Report, Request, Result
from .playbooks import COLLECTION, ROLES, Playbook
from .process import FAILURES, Event, Exit
from .runlog import RunLog
from .state import State

_POLL_SECONDS = 0.5
_TAIL_LINES = 200


@dataclass(frozen=True)
class Job:
    """All that one run works with."""

    request: Request
    playbook: Playbook
    state: State
    executor: Executor
    scratch: Path
    listener: Listener
    cancelled: threading.Event


def plan(job: Job) -> Report:
    planned = job.executor.plan()
    with job.state.transaction() as db:
        hosts = _decide(job, planned, db)
    ok = all(report.result.good for report in hosts.values())
    return Report(None, job.playbook.name, ok, hosts, planned.warnings)


def run(job: Job) -> Report:
    history.check_id(job.request.run_id)
    began = time.monotonic()
    while True:
        attempt = _Run(job, job.executor.plan())
        with contextlib.closing(attempt):
            if not (holders := attempt.start()):
                return attempt.carry_out()
        # The other run may do this one's work, and the inputs may change meanwhile, so plan again afterwards.
        job.listener(Progress("notice", f"Waiting for run {', '.join(sorted(holders))}, which has some of the hosts."))
        _wait(job, holders, began)


def _wait(job: Job, holders: set[str], began: float) -> None:
    timeout = job.request.lock_timeout
    while True:
        with job.state.transaction() as db:
            if holders.isdisjoint(records.claimants(db, job.state)):
                return
        if timeout is not None and time.monotonic() - began > timeout:
            raise NotStarted(f"Run {', '.join(sorted(holders))} still has some of the hosts. No host was touched.")
        if job.cancelled.wait(_POLL_SECONDS):
            raise NotStarted("The run was interrupted. No host was touched.")


def _decide(job: Job, planned: Plan, db: Connection) -> dict[str, HostReport]:
    if not job.playbook.roles:
        return dict.fromkeys(planned.hosts, HostReport(Result.PENDING, [job.playbook.why_never_skipped]))
    hosts, request, now = {}, job.request, time.time()
    for host, inputs in planned.hosts.items():
        # One host's at a time, since those of a large fleet take much memory.
        stored = records.load(db, [host])[host]
        due = due_roles(inputs, stored, now=now, force=request.force, max_age=request.max_age)
        reasons = list(dict.fromkeys(reason for reasons in due.values() for reason in reasons))
        hosts[host] = HostReport(Result.PENDING if due else Result.SKIPPED, reasons, list(due))
    return hosts


class _Run:
    def __init__(self, job: Job, planned: Plan) -> None:
        self._job, self._planned = job, planned
        self._id = ""
        self._resources = contextlib.ExitStack()
        self._tail: list[str] = []

    def close(self) -> None:
        self._resources.close()

    def start(self) -> set[str]:
        """Decide, claim the hosts and withdraw their records, in one step. Returns the runs that are in the way."""
        job, plans = self._job, self._planned.hosts
        with job.state.transaction() as db:
            self._hosts = _decide(job, self._planned, db)
            self._due = {host: report for host, report in self._hosts.items() if report.result is Result.PENDING}
            self._before = records.load(db, self._due)
            places = {plans[host].place for host in self._due} - {""}
            names = {f"host {host}" for host in self._due} | {f"place {place}" for place in places}
            if holders := records.holders(db, job.state, names):
                return holders
            self._id = history.begin(db, job.request, job.playbook.name)
            self._resources.callback(os.close, job.state.hold(self._id))
            records.claim(db, self._id, names)
            self._ledger = Ledger(job.playbook, self._due)
            history.note(db, self._id, self._reports())
            if not (job.request.check or job.playbook.keeps_records):
                self._withdraw(db, places)
            self._log = self._resources.enter_context(contextlib.closing(RunLog(job.state.log_of(self._id))))
        return set()

    def carry_out(self) -> Report:
        job = self._job
        ended = self._apply() if self._due else Exit(0)
        hosts = self._reports()
        explained = any(report.result in (Result.FAILED, Result.UNREACHABLE) for report in hosts.values())
        error = ended.stopped or (complaint(self._tail) if ended.status and not explained else "")
        passed = not ended.status and not self._unrecorded() and all(report.result.good for report in hosts.values())
        try:
            with job.state.transaction() as db:
                for host in self._due:
                    self._settle(db, host, ended=True)
                records.release(db, self._id)
                history.end(db, self._id, "failed" if not passed else "ok" if self._due else "skipped", error)
                job.state.lock_of(self._id).unlink(missing_ok=True)
        except RunnerError as trouble:
            error, passed = error or str(trouble), False
        would_change = job.request.check and any(report.result is Result.CHANGED for report in hosts.values())
        return Report(self._id, job.playbook.name, passed and not would_change, hosts, self._warnings(), error)

    def _apply(self) -> Exit:
        job = self._job
        job.listener(Progress("due", str(len(self._due))))
        try:
            self._exchange = Exchange(job.scratch / "exchange", job.state.key_file(), job.playbook.roles)
            self._exchange.assign({host: self._roles_of(host) for host in self._due})
            ended = job.executor.apply(list(self._due), self._exchange, self._follow, job.state.lock_of(self._id))
            self._read_journal()
        except OSError as error:
            # What Ansible did is unknown, so no record may be given back.
            self._ledger.read_journal({"event": "torn"})
            return Exit(1, f"Cannot work in {job.scratch}: {error.strerror}. Free some space there, or set TMPDIR.")
        return ended

    def _roles_of(self, host: str) -> list[str]:
        """Any other playbook may use any role."""
        return list(self._due[host].roles if self._job.playbook.roles else ROLES)

    def _withdraw(self, db: Connection, places: set[str]) -> None:
        for host in self._due:
            records.withdraw(db, host, self._at_stake(host), f"run {self._id} did not complete on it")
        self._withdraw_aliases(db, [host for host in records.hosts_at(db, places) if host not in self._hosts])

    def _withdraw_aliases(self, db: Connection, aliases: list[str]) -> None:
        """Other names for a machine that this run changes. Their records describe that machine no longer."""
        for host, stored in records.load(db, aliases).items():
            records.withdraw(db, host, stored, f"run {self._id} used its address under another name")

    def _at_stake(self, host: str) -> dict[str, Record]:
        return {role: self._before[host][role] for role in self._roles_of(host) if role in self._before[host]}

    def _follow(self, event: Event) -> None:
        listener, host = self._job.listener, event.get("host", "")
        self._ledger.read_event(event)
        for line in event["output"]:
            self._log.write(line)
            listener(Progress("output", line))
        self._tail = [*self._tail, *event["output"]][-_TAIL_LINES:]
        if host not in self._due:
            return
        if event["event"] == "runner_on_start":
            listener(Progress("task", event.get("task", ""), host))
        marked = event["event"] == "runner_on_ok" and event.get("resolved_action") == f"{COLLECTION}.internal_progress"
        if marked or event["event"] in FAILURES:
            self._read_journal()
            report = self._ledger.report(host)
            if report.result is not Result.NOT_REACHED:
                listener(Progress("result", report.result, host))
            if report.result is not Result.NOT_REACHED or report.findings or report.removed:
                with self._job.state.transaction() as db:
                    self._settle(db, host, ended=False)

    def _read_journal(self) -> None:
        for entry in self._exchange.news():
            self._ledger.read_journal(entry)

    def _settle(self, db: Connection, host: str, *, ended: bool) -> None:
        report = self._ledger.report(host)
        history.note(db, self._id, {host: report})
        if self._job.request.check:
            return
        if not self._job.playbook.keeps_records and (ended or report.result.good):
            self._record(db, host, completed=report.result.good)
        if report.removed:
            places = {record.place for record in records.load(db, [host])[host].values()}
            records.forget(db, host)
            self._withdraw_aliases(db, records.hosts_at(db, places) if places else [])
        stored = records.load(db, [host])[host] if report.findings else {}
        for finding in report.findings:
            if record := stored.get(finding.role):
                records.withdraw(db, host, {finding.role: record}, f"run {self._id} found: {finding.problem}")

    def _record(self, db: Connection, host: str, *, completed: bool) -> None:
        at_stake, playbook = self._at_stake(host), self._job.playbook
        if completed:
            why = f"{playbook.name} outdated it" if playbook.day_two else f"run {self._id} could not be recorded"
            records.withdraw(db, host, at_stake, why)
        records.save(db, host, {role: old for role, old in at_stake.items() if self._ledger.untouched(host, role)})
        records.save(db, host, self._ledger.earned(host, self._before[host], self._id))

    def _reports(self) -> Mapping[str, HostReport]:
        return {host: self._ledger.report(host) if host in self._due else kept for host, kept in self._hosts.items()}

    def _unrecorded(self) -> list[str]:
        whys = {} if self._job.request.check else {host: self._ledger.unrecorded(host) for host in self._due}
        return [f"{host} stays pending, since {why}." for host, why in whys.items() if why]

    def _warnings(self) -> list[str]:
        warnings = [*self._planned.warnings, *self._ledger.warnings(), *self._unrecorded(), self._log.cut_short]
        return list(dict.fromkeys(filter(None, warnings)))
