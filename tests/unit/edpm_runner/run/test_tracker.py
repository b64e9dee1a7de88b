"""What is said of a host that began and did not complete."""

import dataclasses
import os
import signal

import pytest

from edpm_runner import HostReport, Result, Runner
from edpm_runner.execution.events import OK, STARTED, Event
from edpm_runner.execution.process import Exit
from edpm_runner.run.tracker import Tracker
from tests.support import simulated_fleet
from tests.support.runner import CATALOG, CHECKOUT
from tests.support.simulated_fleet import Fate, Fleet


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.add("a")
    fleet.add("b")
    return fleet


def last(fleet):
    return {host: (its.last.result, its.last.task) for host, its in Runner(fleet.state.directory).status().items()}


def test_a_host_is_running_while_at_work_and_has_failed_once_interrupted(fleet):
    seen = {}

    def during(host, role):
        seen[role] = last(fleet)
        return "The run was interrupted." * (role == "edpm_nova")

    hosts = fleet.run(fate=Fate(during=during)).hosts
    assert seen["edpm_libvirt"] == {"a": (Result.RUNNING, "edpm_libvirt"), "b": (Result.NOT_REACHED, "")}
    assert hosts["a"].message.startswith("The run was interrupted. The host was in edpm_nova, and may be half changed.")
    assert last(fleet) == {"a": (Result.FAILED, "Apply edpm_nova"), "b": (Result.NOT_REACHED, "")}


def test_a_host_at_work_in_a_killed_run_has_failed(fleet):
    fleet.run(
        fate=Fate(kill_after=10**9, during=lambda _, role: role == "edpm_nova" and os.kill(os.getpid(), signal.SIGKILL))
    )
    assert last(fleet) == {"a": (Result.FAILED, "edpm_nova"), "b": (Result.NOT_REACHED, "")}
    (run,) = Runner(fleet.state.directory).history()
    assert (run.outcome, run.counts) == ("killed", {"failed": 1, "not_reached": 1})


@pytest.mark.parametrize(
    ("role", "changed", "check", "result"),
    [
        ("edpm_libvirt", True, False, Result.FAILED),
        ("edpm_libvirt", False, False, Result.NOT_REACHED),
        ("edpm_common", True, True, Result.NOT_REACHED),
        ("edpm_nova_cells", True, False, Result.NOT_REACHED),
    ],
)
def test_a_host_that_anothers_failure_halted_has_failed_only_if_it_was_changed(role, changed, check, result):
    tracker = Tracker(CATALOG.find("deploy", CHECKOUT), {"a": HostReport(Result.PENDING)}, check=check)
    tracker.read_event(Event(STARTED, "a", "Task", role))
    tracker.read_event(Event(OK, "a", "Task", role, changed=changed))
    tracker.ended = Exit(2)
    assert tracker.report("a").result is result


def test_the_plans_table_for_cinder_is_reported_only_when_its_role_runs(fleet, monkeypatch):
    executor = simulated_fleet._Executor
    plan = executor.plan
    monkeypatch.setattr(executor, "plan", lambda self: dataclasses.replace(plan(self), summary={"UUIDs": "edpm_nova"}))
    assert [fleet.run().summary for _ in range(2)] == [["UUIDs"], []]


def test_ceph_client_before_libvirt_reruns_after_any_run_of_libvirt_but_the_first(fleet):
    def jobs():
        return [fleet.run(playbook).hosts["a"].result.value for playbook in ("ceph_client", "libvirt", "nova")]

    assert "skipped" not in jobs()
    assert jobs() == ["skipped"] * 3
    fleet.run("libvirt", force=True)
    assert [result == "skipped" for result in jobs()] == [False, True, False]
