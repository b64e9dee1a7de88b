"""Reports, the history and the status, as text."""

import re
import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from ..core.catalog import NEVER_SKIPPED
from ..core.model import PROGRAMS, HostReport, HostStatus, Report, Result, Run, RunDetails

STYLES = {
    **dict.fromkeys(("unchanged", "ok"), "green"),
    **dict.fromkeys(("changed", "would change", "pending", "not_reached", "running"), "yellow"),
    **dict.fromkeys(("failed", "unreachable", "killed"), "red"),
    "skipped": "cyan",
}
_MOST_APART, _MOST_NAMED = 10, 3

Key = TypeVar("Key", bound=Hashable)


def report(console: Console, shown: Report) -> None:
    counts = _counts(Counter(host.result for host in shown.hosts.values()), check=shown.check)
    for text in _joined(shown.summary, shown.hosts):
        console.out(f"{text}\n")
    for units, names in grouped((name, ", ".join(host.restarts)) for name, host in shown.hosts.items()).items():
        if units and not shown.check:
            console.out(f"Restarted on {named(names)}: {units}\n")
    _hosts(console, shown.hosts, check=shown.check)
    if _failures(console, shown.hosts, shown.error):
        console.out(f"\nFor Ansible's output: edpm-runner logs {shown.run_id}\n")
    what = f"Dry run {shown.run_id}, which changed nothing" if shown.check else f"Run {shown.run_id}"
    console.out(f"{what if shown.run_id else f'Plan for {shown.playbook}'}: {counts}.")


def _joined(texts: Sequence[str], hosts: Container[str]) -> list[str]:
    """Each batch tells of its own hosts. A line that begins with their names is said once for all that have it."""
    lines = [line.partition(": ") for text in texts for line in text.splitlines()]
    if not lines or not all(name in hosts for names, _, _ in lines for name in names.split(", ")):
        return list(texts)
    alike = grouped((names, line) for names, _, line in lines)
    return ["\n".join(f"{', '.join(names)}: {line}" for line, names in alike.items())]


def details(console: Console, shown: RunDetails) -> None:
    run = shown.run
    console.out(shown.output, end="\n" if shown.output else "")
    _hosts(console, shown.hosts, check=run.check)
    _failures(console, shown.hosts, run.error)
    what = "Dry run" if run.check else "Run"
    console.out(f"{what} {run.run_id} of {run.playbook}, started {_when(run.started)}: {run.outcome}.")


def history(console: Console, runs: Sequence[Run]) -> None:
    rows = [
        (
            run.run_id,
            _when(run.started),
            f"{run.ended - run.started:.0f} s" if run.ended else "",
            run.playbook + " (check)" * run.check,
            run.outcome,
            _counts(run.counts, check=run.check) + " (preserved)" * run.preserved,
            *(text or "" for text in (run.user, run.revision, run.limit)),
        )
        for run in runs
    ]
    headings = "RUN", "STARTED", "TOOK", "PLAYBOOK", "OUTCOME", "HOSTS", "USER", "REVISION", "LIMIT"
    _table(console, [headings, *rows] if rows else [("No runs yet.",)])


def status(console: Console, hosts: Mapping[str, HostStatus]) -> None:
    if not hosts:
        console.out("No host has run yet.")
        return
    rows = [("HOSTS", *map(str.upper, PROGRAMS), "DRIFT", "DRAINED", "REBOOT", "OLD QEMU", "FIRST CERTIFICATE EXPIRES")]
    for cells, names in grouped((name, _condition(host)) for name, host in hosts.items()).items():
        guests = sum(len(hosts[name].old_qemu) for name in names)
        ends = [(end, name) for name in names if (end := hosts[name].certificate_expires)]
        first = f"{_when(min(ends)[0])[:10]} on {min(ends)[1]}" if ends else ""
        rows.append((named(names), *cells, f"{guests} guest{'s' * (guests > 1)}" * bool(guests), first))
    if any(host.versions for host in hosts.values()):
        _table(console, _without_empty_columns(rows))
        console.out("")
    rows = [("HOST", "LAST DEPLOYED", "LAST VERIFIED", "PENDING ROLES", "LAST RUN", "RESULT")]
    for last, names in grouped((name, _on_record(host)) for name, host in hosts.items()).items():
        for label, named_hosts in _labels(names):
            alike = [hosts[name] for name in named_hosts]
            times = (
                min(max(host.roles.values(), default=0) for host in alike),
                min(host.verified or 0 for host in alike),
            )
            rows.append((label, *(_when(moment) if moment else "never" for moment in times), *last))
    _table(console, _without_empty_columns(rows))
    _failures(console, {name: host.last for name, host in hosts.items() if host.last}, "")


def _condition(host: HostStatus) -> tuple[str, ...]:
    versions = (host.versions.get(what, "") for what in PROGRAMS)
    return *versions, _short(host.drift), "drained" * host.drained, "needed" * bool(host.reboot)


def _on_record(host: HostStatus) -> tuple[str, ...]:
    return _short(host.withdrawn), host.last_run or "", host.last.result if host.last else ""


def _without_empty_columns(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    return list(zip(*(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True))


def _short(roles: Iterable[str]) -> str:
    return " ".join(role.removeprefix("edpm_") for role in roles)


def _labels(names: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """Hosts that are alike share a line, once there are many. With each label come its hosts."""
    return [(_first_of(names), names)] if len(names) > _MOST_APART else [(name, [name]) for name in names]


def named(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_NAMED else _first_of(names)


def _first_of(names: Sequence[str]) -> str:
    return f"{names[0]} and {len(names) - 1} more"


def _hosts(console: Console, hosts: Mapping[str, HostReport], *, check: bool) -> None:
    ordered = sorted(hosts.items(), key=lambda item: list(Result).index(item[1].result))
    cells = ((name, (word(host.result, check=check), _why(host))) for name, host in ordered)
    _table(console, [(label, *rest) for rest, names in grouped(cells).items() for label, _ in _labels(names)])
    plans = ((name, (tuple(host.changes), tuple(host.reloads), tuple(host.restarts))) for name, host in ordered)
    for (changes, reloads, restarts), names in grouped(plans).items():
        if changes:
            refreshes = {"reload": reloads, "restart": restarts} if check else {}
            repeated = {f"{verb} {unit}" for verb, units in refreshes.items() for unit in units}
            lines = [line for line in changes if line not in repeated]
            lines += [f"would {verb} {', '.join(units)}" for verb, units in refreshes.items() if units]
            console.print(Text(f"\n{', '.join(names)}:", "bold"), soft_wrap=True)
            console.out(textwrap.indent("\n".join(lines), "  "))
    if any(host.changes for host in hosts.values()):
        console.out("")


def _why(host: HostReport) -> str:
    """The reasons say why a host was chosen to run, and are not the cause of its result."""
    lead = {Result.PENDING: "", Result.NOT_REACHED: "was to run because ", Result.UNREACHABLE: "was to run because "}
    reasons = [why for why in host.reasons if host.result is Result.PENDING or not why.endswith(NEVER_SKIPPED)]
    return lead.get(host.result, "ran because ") + "; ".join(reasons) if reasons else ""


def _failures(console: Console, hosts: Mapping[str, HostReport], error: str) -> bool:
    failed = {name: host for name, host in hosts.items() if host.result in (Result.FAILED, Result.UNREACHABLE)}
    found = grouped(
        (name, (one.kind, one.problem, one.advice)) for name, host in hosts.items() for one in host.findings
    )
    for (kind, problem, advice), names in found.items():
        console.print(Text(f"\n{', '.join(names)}: {kind}", "red"), soft_wrap=True)
        console.out(textwrap.indent(f"{problem}\n{advice}", "  "))
    causes = (
        (name, (host.result, host.task, _cause(name, host))) for name, host in failed.items() if not host.findings
    )
    for (result, task, _), names in grouped(causes).items():
        console.print(Text(f"\n{', '.join(names)}: {result} at '{task}'", "red"), soft_wrap=True)
        example = f"As on {names[0]}: " * (len({hosts[name].message for name in names}) > 1)
        console.out(textwrap.indent(example + hosts[names[0]].message, "  "))
    if error:
        console.print(Text(f"\n{error}", "red"), soft_wrap=True)
    return bool(failed or error)


def _cause(name: str, host: HostReport) -> str:
    """Its message, less what differs between hosts that failed alike: their names, and the address that SSH tried."""
    return re.sub(r"host \S+ port \d+|hostname \S+", "", host.message).replace(name, "")


def grouped(pairs: Iterable[tuple[str, Key]]) -> dict[Key, list[str]]:
    groups = defaultdict(list)
    for name, key in pairs:
        groups[key].append(name)
    return groups


def _table(console: Console, rows: Sequence[Sequence[str]]) -> None:
    """Never wraps or cuts a cell, so that a row stays one line for grep."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = Text("  ").join(
            Text(cell.ljust(width), STYLES.get(cell, "")) for cell, width in zip(row, widths, strict=True)
        )
        line.rstrip()
        console.print(line, soft_wrap=True)


def _counts(counts: Mapping[Result, int] | Mapping[str, int], *, check: bool) -> str:
    words = {result: word(result, check=check).replace("_", " ") for result in Result if result in counts}
    return ", ".join(f"{counts[result]} {text}" for result, text in words.items())


def word(result: Result, *, check: bool) -> str:
    return "would change" if check and result is Result.CHANGED else result


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
