"""One run, from the decision to the records.

Before Ansible starts, the records of all that may run are invalidated on disk. A host that completes gets new ones at
once. When Ansible has ended, the roles that never began get their old ones back. So a kill at any moment can only
cause a rerun.
"""

import collections
import contextlib
import os
import time
from collections.abc import Iterable
from sqlite3 import Connection

from ..core.catalog import COLLECTION
from ..core.decide import Record, due_roles
from ..core.errors import NotStartedError, RunnerError
from ..core.model import HostReport, Listener, Progress, Report, Result
from ..execution.events import DIFF, FAILED, OK, SKIPPED, STARTED, UNREACHABLE, Event
from ..execution.exchange import Exchange
from ..execution.executor import Channel, Job, Plan, error_text
from ..execution.process import Exit
from ..state import history, records
from ..state.directory import State
from ..state.runlog import RunLog
from .dispatch import Dispatch
from .origin import origin_of
from .tracker import Tracker

_POLL_SECONDS = 0.5
_TAIL_LINES = 200


def plan(executor: Dispatch, state: State) -> Report:
    planned = executor.plan()
    with state.transaction() as db:
        hosts = _decide(executor.job, planned, db)
    ok = all(report.result.good for report in hosts.values())
    return Report(None, executor.job.playbook.name, ok, hosts, planned.warnings)


def run(executor: Dispatch, state: State, listener: Listener) -> Report:
    history.check_id(executor.job.request.run_id)
    began = time.monotonic()
    while True:
        with contextlib.ExitStack() as resources:
            attempt = _Run(executor, state, listener)
            if not (holders := attempt.start(resources)):
                return attempt.execute()
        # The other run may do this one's work, and the inputs may change meanwhile, so plan again afterwards.
        listener(Progress("notice", f"Waiting for run {', '.join(sorted(holders))}, which has some of the hosts."))
        _wait(executor.job, state, holders, began)


def _wait(job: Job, state: State, holders: set[str], began: float) -> None:
    timeout = job.request.lock_timeout
    while True:
        with state.transaction() as db:
            if holders.isdisjoint(records.claimants(db, state)):
                return
        if timeout is not None and time.monotonic() - began > timeout:
            raise NotStartedError(f"Run {', '.join(sorted(holders))} still has some of the hosts. No host was touched.")
        if job.cancelled.wait(_POLL_SECONDS):
            raise NotStartedError("The run was interrupted. No host was touched.")


def _decide(job: Job, planned: Plan, db: Connection) -> dict[str, HostReport]:
    if not job.playbook.roles:
        return dict.fromkeys(planned.hosts, HostReport(Result.PENDING, [job.playbook.why_never_skipped]))
    hosts, now = {}, time.time()
    for host, inputs in planned.hosts.items():
        due = due_roles(job.playbook.catalog.roles.values(), inputs, records.load(db, host), job.request, now)
        reasons = list(dict.fromkeys(reason for reasons in due.values() for reason in reasons))
        hosts[host] = HostReport(Result.PENDING if due else Result.SKIPPED, reasons, list(due))
    return hosts


class _Run:
    def __init__(self, executor: Dispatch, state: State, listener: Listener) -> None:
        self._executor, self._state, self._listener = executor, state, listener
        self._job, self._playbook, self._check = executor.job, executor.job.playbook, executor.job.request.check
        self._planned, self._identity = executor.plan(), state.identity()
        # A node that has lost its link goes on to remove a host, and cannot have it forgotten.
        self._keeps_records = self._playbook.keeps_records and not (self._playbook.forgets and self._planned.nodes)
        self._tail: collections.deque[str] = collections.deque(maxlen=_TAIL_LINES)

    def start(self, resources: contextlib.ExitStack) -> set[str]:
        """Decide, claim the hosts and invalidate their records, in one step. Returns the runs that are in the way."""
        origin = origin_of(self._job)
        with self._state.transaction() as db:
            self._hosts = _decide(self._job, self._planned, db)
            self._due = {host: report for host, report in self._hosts.items() if report.result is Result.PENDING}
            self._before = {host: records.load(db, host) for host in self._due}
            places = {self._planned.hosts[host].place for host in self._due} - {""}
            names = {f"host {host}" for host in self._due} | {f"place {place}" for place in places}
            # A job on an execution node is taken over by the next run on its hosts, so that run must wait.
            shared = self._playbook.only_reads(check=self._check) and not self._planned.nodes
            if holders := records.holders(db, self._state, names, shared=shared):
                return holders
            self._id = history.begin(db, self._job.request, self._playbook.name, origin)
            resources.callback(os.close, self._state.hold(self._id))
            records.claim(db, self._id, names, shared=shared)
            self._tracker = Tracker(self._playbook, self._due, check=self._check)
            self._saved = self._reports()
            history.note(db, self._id, self._saved)
            if not (self._check or self._keeps_records):
                for host in self._due:
                    records.invalidate(db, host, self._affected(host), f"run {self._id} did not complete on it")
                self._invalidate_aliases(db, records.hosts_at(db, places) - self._hosts.keys())
            self._log = resources.enter_context(contextlib.closing(RunLog(self._state.log_of(self._id))))
        return set()

    def execute(self) -> Report:
        self._tracker.ended = ended = self._apply() if self._due else Exit(0)
        hosts, unrecorded = self._reports(), self._tracker.unrecorded()
        results = {report.result for report in hosts.values()}
        unexplained = ended.status and not self._tracker.has_failure()
        error = ended.stopped or (error_text(list(self._tail)) if unexplained else "")
        passed = not ended.status and not unrecorded and all(result.good for result in results)
        try:
            with self._state.transaction() as db:
                for host in self._due:
                    self._save(db, host, ended=True)
                records.release(db, self._id)
                history.end(db, self._id, "failed" if not passed else "ok" if self._due else "skipped", error)
                self._state.lock_of(self._id).unlink(missing_ok=True)
        except RunnerError as state_error:
            error, passed = error or str(state_error), False
        ok = passed and not (self._check and Result.CHANGED in results)
        due = {role for report in self._due.values() for role in report.roles}
        of_roles = (text for text, role in self._planned.summary.items() if role in due)
        summary = list(dict.fromkeys([*of_roles, *self._tracker.summary]))
        for text in summary:
            self._log.write(text)
        warnings = [*self._planned.warnings, *self._tracker.warnings(), *unrecorded, self._log.cut_short]
        warnings = list(dict.fromkeys(filter(None, warnings)))
        return Report(self._id, self._playbook.name, ok, hosts, warnings, error, summary, self._check)

    def _apply(self) -> Exit:
        job, lock = self._job, self._state.lock_of(self._id)
        self._listener(Progress("due", str(len(self._due))))
        try:
            self._exchange = Exchange(job.scratch / "exchange", job.key_file, job.playbook.roles, self._identity)
            self._exchange.assign({host: self._roles_of(host) for host in self._due})
            ended = self._executor.apply(list(self._due), Channel(self._exchange, self._follow, lock))
            self._read_journal()
        except OSError as error:
            # What Ansible did is unknown, so no record may be given back.
            self._tracker.read_journal({"event": "torn"})
            return Exit(1, f"Cannot work in {job.scratch}: {error.strerror}. Free some space there, or set TMPDIR.")
        return ended

    def _roles_of(self, host: str) -> list[str]:
        """Any other playbook may use any role."""
        return list(self._due[host].roles if self._playbook.roles else self._playbook.catalog.roles)

    def _affected(self, host: str) -> dict[str, Record]:
        return {role: self._before[host][role] for role in self._roles_of(host) if role in self._before[host]}

    def _invalidate_aliases(self, db: Connection, aliases: Iterable[str]) -> None:
        """Other names for a machine that this run changes. Their records describe that machine no longer."""
        for host in aliases:
            records.invalidate(db, host, records.load(db, host), f"run {self._id} used its address under another name")

    def _follow(self, event: Event) -> None:
        self._tracker.read_event(event)
        self._tail.extend(event.output)
        for line in event.output:
            self._log.write(line)
            self._listener(Progress("output", line))
        if (host := event.host) not in self._due:
            return
        if event.kind == DIFF and event.output:
            self._listener(Progress("diff", "\n".join(event.diff_lines), host))
        elif event.kind == STARTED:
            self._listener(Progress("task", event.task, host))
        elif event.kind in (OK, SKIPPED, FAILED, UNREACHABLE):
            self._listener(Progress("changed" if event.changed and not self._check else "ended", event.task, host))
        marked = (
            event.failed or event.complete or (event.kind == OK and event.action == f"{COLLECTION}.internal_progress")
        )
        if marked:
            self._read_journal()
        report = self._tracker.report(host)
        # The journal can be ahead of the events, so only a host's own mark shows that all of its events have come.
        if report == self._saved[host] or not (marked or report.result is Result.RUNNING):
            return
        if report.result not in (Result.NOT_REACHED, Result.RUNNING):
            self._listener(Progress("result", report.result, host))
        with self._state.transaction() as db:
            self._save(db, host, ended=False)
        self._saved[host] = report

    def _read_journal(self) -> None:
        for entry in self._exchange.read():
            self._tracker.read_journal(entry)

    def _save(self, db: Connection, host: str, *, ended: bool) -> None:
        report = self._tracker.report(host)
        history.note(db, self._id, {host: report})
        if self._check:
            return
        if not self._keeps_records and (ended or report.result.good):
            self._record(db, host, completed=report.result.good)
        deployed = report.roles if report.result.good else ()
        records.note_status(db, host, self._tracker.status(host), deployed)
        if self._tracker.had_other_state(host):
            skipped = {role: old for role, old in self._before[host].items() if role not in self._roles_of(host)}
            records.invalidate(db, host, skipped, "another state directory has deployed it since")
        if report.removed:
            places = {record.place for record in records.load(db, host).values()}
            records.forget(db, host)
            self._invalidate_aliases(db, records.hosts_at(db, places))
        for role, record in records.load(db, host).items() if report.findings else ():
            if kinds := ", ".join(dict.fromkeys(each.kind for each in report.findings if each.role == role)):
                records.invalidate(db, host, {role: record}, f"{role} had findings in run {self._id}: {kinds}")

    def _record(self, db: Connection, host: str, *, completed: bool) -> None:
        affected, playbook = self._affected(host), self._playbook
        if completed:
            since = f"{playbook.name} has run since its last deploy"
            why = since if playbook.day_two else f"run {self._id} could not be recorded"
            records.invalidate(db, host, affected, why)
        records.save(db, host, {role: old for role, old in affected.items() if self._tracker.untouched(host, role)})
        records.save(db, host, self._tracker.new_records(host, self._before[host], self._id))

    def _reports(self) -> dict[str, HostReport]:
        return {host: self._tracker.report(host) if host in self._due else kept for host, kept in self._hosts.items()}
