"""The tables of runs and their results. Each function works inside its caller's transaction."""

import json
import re
import secrets
import time
from collections import Counter
from collections.abc import Mapping
from sqlite3 import Connection

from ..core.errors import RunnerError
from ..core.model import Finding, HostReport, HostStatus, Request, Result, Run
from . import records
from .directory import State

# The results that count as a host's last.
_COUNTING = "results JOIN runs USING (run_id) WHERE result != 'skipped' AND NOT checking"


def check_id(run_id: str | None) -> None:
    if run_id is not None and not re.fullmatch(r"\w[\w.-]{0,199}", run_id, re.ASCII):
        raise RunnerError(f"The run id {run_id!r} must be at most 200 letters, digits, dots, dashes and underscores.")


def begin(db: Connection, request: Request, playbook: str, origin: Mapping[str, str | None]) -> str:
    """Returns the run's id. A job that is retried under one id gets a number after it."""
    run_id = first = request.run_id or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
    attempt = 1
    while db.execute("SELECT 1 FROM runs WHERE run_id = ?", (run_id,)).fetchone():
        attempt += 1
        run_id = f"{first}-{attempt}"
    row = (run_id, playbook, request.check, time.time(), request.preserve)
    db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, NULL, 'running', '', ?)", row)
    db.execute("REPLACE INTO origins VALUES (:id, :user, :limit, :revision)", {"id": run_id, **origin})
    return run_id


def note(db: Connection, run_id: str, hosts: Mapping[str, HostReport]) -> None:
    rows = ((run_id, host, report.result, json.dumps(report, default=vars)) for host, report in hosts.items())
    db.executemany("REPLACE INTO results VALUES (?, ?, ?, ?, 0)", rows)


def end(db: Connection, run_id: str, outcome: str, error: str) -> None:
    row = (time.time(), outcome, error, run_id)
    db.execute("UPDATE runs SET ended = ?, outcome = ?, error = ? WHERE run_id = ?", row)


def runs(db: Connection, state: State) -> list[Run]:
    """The newest first."""
    found = []
    for _, run_id, playbook, check, started, ended, outcome, error, preserved, *origin in db.execute(
        "SELECT * FROM runs LEFT JOIN origins USING (run_id) ORDER BY number DESC"
    ):
        counts = dict(db.execute("SELECT result, count(*) FROM results WHERE run_id = ? GROUP BY result", (run_id,)))
        if outcome == "running" and not state.is_alive(run_id):
            outcome = "killed"
            if at_work := counts.pop(Result.RUNNING, 0):
                counts[Result.FAILED.value] = counts.get(Result.FAILED, 0) + at_work
        found.append(
            Run(run_id, playbook, bool(check), started, ended, outcome, error, bool(preserved), counts, *origin)
        )
    return found


def find(db: Connection, state: State, name: str) -> Run:
    """By id, by the start of one, or "last"."""
    known = runs(db, state)
    if not known:
        raise RunnerError(f"There are no runs in {state.directory}.")
    matches = [run for run in known if run.run_id == name] or [run for run in known if run.run_id.startswith(name)]
    if name == "last":
        return known[0]
    if len(matches) != 1:
        fault = f"{len(matches)} runs start with" if matches else "There is no run"
        raise RunnerError(f"{fault} {name} in {state.directory}. `edpm-runner history` lists the runs.")
    return matches[0]


def results(db: Connection, state: State, run_id: str) -> dict[str, HostReport]:
    rows = db.execute("SELECT host, body FROM results WHERE run_id = ? ORDER BY host", (run_id,))
    return {host: _report(state, run_id, body) for host, body in rows}


def statuses(db: Connection, state: State) -> dict[str, HostStatus]:
    rows = db.execute(f"SELECT host, run_id, body, max(number) FROM {_COUNTING} AND NOT superseded GROUP BY host")
    last = {host: (run_id, _report(state, run_id, body)) for host, run_id, body, _ in rows}
    recorded = (host for (host,) in db.execute("SELECT host FROM records UNION SELECT host FROM statuses"))
    hosts = sorted({*(host for host, (_, report) in last.items() if not report.removed), *recorded})
    stored = {host: records.load(db, host) for host in hosts}
    return {
        host: HostStatus(
            {role: record.completed for role, record in stored[host].items()},
            {role: record.withdrawn for role, record in stored[host].items() if record.withdrawn},
            *last.get(host, (None, None)),
            **records.status(db, host),
        )
        for host in hosts
    }


def preserve(db: Connection, run_id: str, preserved: bool) -> None:
    db.execute("UPDATE runs SET preserved = ? WHERE run_id = ?", (preserved, run_id))


def prune(db: Connection, state: State, keep: int, older_than: float | None = None) -> list[str]:
    """Keeps so many runs of each outcome, so that runs with nothing to do never push out one that failed."""
    seen: Counter[str] = Counter()
    removed = []
    rows = db.execute("SELECT run_id, outcome, started FROM runs WHERE NOT preserved ORDER BY number DESC").fetchall()
    for run_id, outcome, started in rows:
        if state.is_alive(run_id):
            continue
        seen[outcome] += 1
        if seen[outcome] > keep or (older_than is not None and time.time() - started > older_than):
            removed.append(run_id)
    # The files go first, since a full disk has no room for the database's journal.
    for run_id in removed:
        state.log_of(run_id).unlink(missing_ok=True)
        state.lock_of(run_id).unlink(missing_ok=True)
    for run_id in removed:
        records.release(db, run_id)
        _supersede(db, run_id)
        for table in ("results", "origins", "runs"):
            db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
    return removed


def _supersede(db: Connection, run_id: str) -> None:
    """Older runs can outlast this one, and their results must not then pass for its hosts' last."""
    db.execute(
        "UPDATE results SET superseded = 1"
        " WHERE run_id IN (SELECT run_id FROM runs WHERE number < (SELECT number FROM runs WHERE run_id = :id))"
        f" AND host IN (SELECT host FROM {_COUNTING} AND run_id = :id)",
        {"id": run_id},
    )


def _report(state: State, run_id: str, body: str) -> HostReport:
    try:
        fields = json.loads(body)
        if fields["result"] == Result.RUNNING and not state.is_alive(run_id):
            fields |= {"result": Result.FAILED, "message": "The run was killed, so the host may be half changed."}
        findings = [Finding(**finding) for finding in fields.get("findings", ())]
        return HostReport(**{**fields, "result": Result(fields["result"]), "findings": findings})
    except (ValueError, TypeError, KeyError, AttributeError):
        return HostReport(Result.NOT_REACHED, message="This entry of the history is damaged.")
