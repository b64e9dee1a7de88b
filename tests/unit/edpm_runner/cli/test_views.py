"""A report as text."""

from dataclasses import replace

from rich.console import Console

from edpm_runner import Finding, HostReport, Report, Result
from edpm_runner.cli import views

NOVA = {"changes": ["/etc/nova/nova-edpm.conf"], "restarts": ["nova-compute.service"]}


def lines(hosts, **fields):
    console = Console(width=80)
    with console.capture() as shown:
        views.report(console, Report("1", "edpm.compute.deploy", False, hosts, **fields))
    return [" ".join(line.split()) for line in shown.get().splitlines() if line]


def test_a_dry_run_groups_the_hosts_that_have_the_same_plan_and_says_that_it_was_one():
    hosts = {name: HostReport(Result.CHANGED, **NOVA) for name in "ac"}
    hosts |= {"b": HostReport(Result.CHANGED, changes=["/etc/libvirt/virtlogd.conf"], reloads=["virtlogd.service"])}
    assert lines(hosts, check=True)[3:] == [
        *("a, c:", "/etc/nova/nova-edpm.conf", "would restart nova-compute.service"),
        *("b:", "/etc/libvirt/virtlogd.conf", "would reload virtlogd.service"),
        "Dry run 1, which changed nothing: 3 would change.",
    ]


def test_hosts_that_failed_alike_are_told_once_and_the_totals_come_last():
    hosts = {
        f"h{n}": HostReport(
            Result.UNREACHABLE, task="Reach", message=f"ssh: connect to host 192.0.2.{n} port 22: No route"
        )
        for n in range(100)
    }
    shown = lines(hosts | {"odd": HostReport(Result.UNREACHABLE, task="Reach", message="Permission denied")})
    assert len(shown) == 7
    assert shown[1] == f"{', '.join(hosts)}: unreachable at 'Reach'"
    assert shown[2:5] == [f"As on h0: {hosts['h0'].message}", "odd: unreachable at 'Reach'", "Permission denied"]
    assert shown[-1] == "Run 1: 101 unreachable."


def test_one_different_reason_stands_out_among_many():
    hosts = {f"h{n}": HostReport(Result.PENDING, ["a changed" if n else "b changed"]) for n in range(1000)}
    assert lines(hosts)[:-1] == ["h0 pending b changed", "h1 and 998 more pending a changed"]


def test_the_reason_why_a_host_ran_does_not_read_as_the_cause_of_its_result():
    hosts = {result.value: HostReport(result, ["x changed"]) for result in (Result.CHANGED, Result.NOT_REACHED)}
    assert lines(hosts)[:-1] == [
        "changed changed ran because x changed",
        "not_reached not_reached was to run because x changed",
    ]


def test_a_finding_is_printed_once_for_all_hosts_that_have_it():
    finding = Finding(kind="drift", role="edpm_nova", problem="It differs.", advice="Deploy.")
    hosts = {name: HostReport(Result.FAILED, findings=[finding]) for name in "ab"}
    assert lines(hosts)[2:5] == ["a, b: drift", "It differs.", "Deploy."]


def test_only_a_plan_says_that_a_day_two_playbook_is_never_skipped():
    why = "edpm.compute.verify is a day-two playbook, which is never skipped"
    hosts = {"a": HostReport(Result.UNCHANGED, [why]), "b": HostReport(Result.PENDING, [why])}
    assert sorted(lines(hosts)[:-1]) == ["a unchanged", f"b pending {why}"]


def test_a_dry_run_names_a_restart_once_and_a_real_one_says_what_restarted():
    host = HostReport(Result.CHANGED, changes=["/etc/a", "restart a.service"], restarts=["a.service"])
    assert lines({"h": host}, check=True)[1:-1] == ["h:", "/etc/a", "would restart a.service"]
    assert lines(dict.fromkeys("gh", replace(host, changes=[])))[0] == "Restarted on g, h: a.service"


def test_what_each_batch_said_of_its_hosts_is_said_once():
    hosts = dict.fromkeys("ghi", HostReport(Result.CHANGED))
    summary = ["g: Packages upgraded: 2.", "h, i: Packages upgraded: 2.\ni: A reboot is needed."]
    assert lines(hosts, summary=summary)[:2] == ["g, h, i: Packages upgraded: 2.", "i: A reboot is needed."]
