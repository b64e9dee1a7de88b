"""The report of a verification: its JSON, its table, and its file."""

import datetime
import json
import os
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._core import Finding, OperatorError, atomic, listed
from ...module_utils._verify.peers import Probe

FORMAT = 1
PASSED_OVER = "It is drained and cannot be reached, so it is passed over."
_WIDTH = 120
_WAYS = {"libvirt": ("Live", "TLS or edpm_libvirt_insecure_tcp"), "ssh": ("Cold", "edpm_nova_ssh_private_key")}


def public(finding: Finding) -> dict[str, str]:
    return {"kind": finding.kind, "role": finding.role, "problem": finding.problem, "advice": finding.advice}


def build(
    findings: Mapping[str, Sequence[Finding]], compared: Mapping[str, int], probes: Mapping[str, Sequence[Probe]]
) -> dict[str, Any]:
    hosts = {
        name: {
            "ok": not found,
            "compared_with": compared.get(name, 0),
            "tried": sorted({probe.way for probe in probes.get(name, ())}),
            "findings": list(map(public, found)),
        }
        for name, found in findings.items()
    }
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"format": FORMAT, "time": now, "ok": not any(findings.values()), "hosts": hosts}


def merge(hosts: Sequence[str], parts: Sequence[Mapping[str, Any]], lost: Mapping[str, str]) -> dict[str, Any]:
    """One report from those of a run's parts. lost says why a host's execution node gave no answer."""
    found = {name: host for part in parts for name, host in part["hosts"].items()}
    early = Finding("broken", "", "Its part of the run ended before the report.", "See the run's log.")
    missing = {
        name: [Finding("unreachable", "", lost[name], "Fix that, and verify again.") if name in lost else early]
        for name in hosts
        if name not in found
    }
    built = build(missing, {}, {})
    every = {name: found.get(name) or built["hosts"][name] for name in hosts}
    return {**built, "ok": all(host["ok"] for host in every.values()), "hosts": every}


def table(report: Mapping[str, Any]) -> str:
    hosts = report["hosts"]
    margin = max(map(len, ["HOST", *hosts])) + 2
    lines = [f"{'HOST':{margin}}{'FINDING':14}WHAT IS WRONG, AND WHAT TO DO"]
    for name, host in hosts.items():
        lines += [f"{name:{margin}}{PASSED_OVER if host.get('passed_over') else 'none'}"] * host["ok"]
        for finding in host["findings"]:
            texts = (finding["problem"], f"-> {finding['advice']}")
            width = max(_WIDTH - margin - 14, 60)
            first, *rest = (
                line
                for text in texts
                for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
            )
            lines += [f"{name:{margin}}{finding['kind']:14}{first}", *(" " * (margin + 14) + line for line in rest)]
    return "\n".join([*lines, "", totals(report)])


def totals(report: Mapping[str, Any]) -> str:
    """With what was not checked."""
    hosts = report["hosts"]
    kinds = Counter(
        kind for host in hosts.values() for kind in dict.fromkeys(each["kind"] for each in host["findings"])
    )
    counts = ", ".join(f"{kind} on {count}" for kind, count in kinds.items())
    failed = sum(not host["ok"] for host in hosts.values())
    lines = [f"Hosts with findings: {failed} of {len(hosts)}{f' ({counts})' if counts else ''}."]
    if alone := [name for name, host in hosts.items() if not host["compared_with"]]:
        lines.append(f"Not checked for migration, for want of a peer in this run: {listed(alone)}.")
    for way, (kind, setting) in _WAYS.items():
        if untried := [name for name, host in hosts.items() if host["compared_with"] and way not in host["tried"]]:
            lines.append(f"{kind} migration was not tried from {listed(untried)}. It needs {setting}.")
    return "\n".join(lines)


def check_writable(path: Path) -> None:
    try:
        writable = not path.is_dir() and path.parent.is_dir() and os.access(path.parent, os.W_OK)
    except OSError as error:
        raise _unwritable(path, error) from None
    if not writable:
        raise OperatorError(
            f"edpm_verify_report: cannot write {path}. Name a file in a directory that you may write to."
        )
    if path.exists() and not path.is_file():
        raise OperatorError(f"edpm_verify_report: {path} is not a regular file. Name one.")


def write(path: Path, report: Mapping[str, Any]) -> None:
    """In one step, so that a reader never sees half a report."""
    try:
        atomic.stage(path, json.dumps(report, indent=2).encode() + b"\n", 0o644).replace(path)
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> OperatorError:
    return OperatorError(f"edpm_verify_report: cannot write {path}: {error.strerror}.")
