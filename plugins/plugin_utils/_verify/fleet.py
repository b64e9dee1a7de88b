"""Puts together what the tasks of all hosts have registered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._core import Finding, wire
from ...module_utils._verify.peers import Probe
from . import cloud, compare, report, routes
from .member import Member

TaskResult = Mapping[str, str]
FIELDS = ("member", "findings", "failed", "unreachable", "msg")


def members(inspected: Mapping[str, TaskResult]) -> dict[str, Member]:
    return {
        name: Member.loads(result["member"]) if "member" in result else Member(_findings(result))
        for name, result in inspected.items()
    }


def probes(hosts: Mapping[str, Member]) -> dict[str, list[Probe]]:
    return {name: each for group in compare.groups(hosts) for name, each in routes.probes(group).items()}


def build_report(hosts: Mapping[str, Member], probed: Mapping[str, TaskResult]) -> dict[str, Any]:
    findings = {
        name: [*member.findings, *(_blaming_peer(each, hosts) for each in _findings(probed[name]))]
        for name, member in hosts.items()
    }
    groups = compare.groups(hosts)
    for found in (cloud.check(hosts), compare.duplicates(hosts), *map(compare.compare, groups)):
        for name, finding in found:
            findings[name].append(finding)
    heeded = {name: [each for each in findings[name] if each.kind not in hosts[name].ignored] for name in hosts}
    built = report.build(heeded, {name: len(group) - 1 for group in groups for name in group}, probes(hosts))
    for name in (name for name, member in hosts.items() if member.passed_over):
        built["hosts"][name]["passed_over"] = True
    return built


def _blaming_peer(finding: Finding, hosts: Mapping[str, Member]) -> Finding:
    """Where the peer's own libvirt does not answer, there is nothing to look for on this host."""
    name = finding.problem.partition(" cannot reach ")[2].partition(" at ")[0]
    its_own = {(own.kind, own.role) for own in hosts[name].findings} if name in hosts else set()
    if finding.kind == "peer_libvirt" and ("daemon", "edpm_libvirt") in its_own:
        return replace(finding, advice=f"Fix the findings of {name} first, and verify both hosts again.")
    return finding


def _findings(result: TaskResult) -> list[Finding]:
    cause = " ".join(str(result.get("msg", "")).split()).removeprefix("Task failed: ").rstrip(".")
    if result.get("unreachable"):
        advice = "See that it is up, and that Ansible can log in. Remove a dead host with the playbook scale_in."
        return [Finding("unreachable", "", f"The host cannot be reached: {cause}.", advice)]
    if result.get("failed"):
        return [Finding("broken", "", f"The host could not be checked: {cause}.", "Fix that, and verify again.")]
    return list(wire.loads(result.get("findings", "[]")))
