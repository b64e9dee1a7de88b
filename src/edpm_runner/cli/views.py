"""Reports, the history and the status, as text."""

import textwrap
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.text import Text

from ..core.model import HostReport, HostStatus, Report, Result, Run, RunDetails

STYLES = {
    **dict.fromkeys(("unchanged", "ok"), "green"),
    **dict.fromkeys(("changed", "pending", "not_reached", "running"), "yellow"),
    **dict.fromkeys(("failed", "unreachable", "killed"), "red"),
    "skipped": "cyan",
}
_MAX_SKIPPED_SHOWN = 10


def report(console: Console, shown: Report) -> None:
    counts = _counts(Counter(host.result for host in shown.hosts.values()))
    for text in shown.summary:
        console.out(f"{text}\n")
    _hosts(console, shown.hosts)
    console.out(f"Run {shown.run_id}: {counts}." if shown.run_id else f"Plan for {shown.playbook}: {counts}.")
    if _failures(console, shown.hosts, shown.error):
        console.out(f"For Ansible's output: edpm-runner logs {shown.run_id}")


def details(console: Console, shown: RunDetails) -> None:
    run = shown.run
    console.out(shown.output, end="\n" if shown.output else "")
    _hosts(console, shown.hosts)
    console.out(f"Run {run.run_id} of {run.playbook}, started {_when(run.started)}: {run.outcome}.")
    _failures(console, shown.hosts, run.error)


def history(console: Console, runs: Sequence[Run]) -> None:
    rows = [
        (
            run.run_id,
            _when(run.started),
            f"{run.ended - run.started:.0f} s" if run.ended else "",
            run.playbook + " (check)" * run.check,
            run.outcome,
            _counts(run.counts) + " (preserved)" * run.preserved,
        )
        for run in runs
    ]
    _table(
        console, [("RUN", "STARTED", "TOOK", "PLAYBOOK", "OUTCOME", "HOSTS"), *rows] if rows else [("No runs yet.",)]
    )


def status(console: Console, hosts: Mapping[str, HostStatus]) -> None:
    rows = [("HOST", "ROLES ON RECORD", "COMPLETED", "LAST RUN", "RESULT", "WHY")]
    for name, host in hosts.items():
        valid = {role: when for role, when in host.roles.items() if role not in host.withdrawn}
        roles = " ".join(role.removeprefix("edpm_") for role in valid) or "none"
        last = (host.last.result, "; ".join(host.last.reasons)) if host.last else ("", "")
        rows.append((name, roles, _when(max(valid.values())) if valid else "", host.last_run or "", *last))
    _table(console, rows if hosts else [("No host has run yet.",)])
    _failures(console, {name: host.last for name, host in hosts.items() if host.last}, "")


def _hosts(console: Console, hosts: Mapping[str, HostReport]) -> None:
    many = sum(host.result is Result.SKIPPED for host in hosts.values()) > _MAX_SKIPPED_SHOWN
    ordered = sorted(hosts.items(), key=lambda item: list(Result).index(item[1].result))
    rows = [(name, host.result, "; ".join(host.reasons)) for name, host in ordered]
    _table(console, [row for row in rows if not (many and row[1] is Result.SKIPPED)])


def _failures(console: Console, hosts: Mapping[str, HostReport], error: str) -> bool:
    failed = {name: host for name, host in hosts.items() if host.result in (Result.FAILED, Result.UNREACHABLE)}
    _findings(console, hosts)
    for name, host in ((name, host) for name, host in failed.items() if not host.findings):
        console.print(Text(f"\n{name}: {host.result} at '{host.task}'", "red"), soft_wrap=True)
        console.out(textwrap.indent(host.message, "  "))
    if error:
        console.print(Text(f"\n{error}", "red"), soft_wrap=True)
    return bool(failed or error)


def _findings(console: Console, hosts: Mapping[str, HostReport]) -> None:
    rows = [(name, one.kind, one.problem, one.advice) for name, host in hosts.items() for one in host.findings]
    if rows:
        console.out("")
        _table(console, [("HOST", "FINDING", "PROBLEM", "WHAT TO DO"), *rows])


def _table(console: Console, rows: Sequence[Sequence[str]]) -> None:
    """Never wraps or cuts a cell, so that a row stays one line for grep."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = Text("  ").join(
            Text(cell.ljust(width), STYLES.get(cell, "")) for cell, width in zip(row, widths, strict=True)
        )
        line.rstrip()
        console.print(line, soft_wrap=True)


def _counts(counts: Mapping[Result, int] | Mapping[str, int]) -> str:
    return ", ".join(f"{counts[result]} {result.replace('_', ' ')}" for result in Result if result in counts)


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
