"""What the day-two playbooks do to the runner's records."""

import io
import json

import pytest
from rich.console import Console

from edpm_runner import Finding, Runner
from edpm_runner.cli import views
from tests.support.simulated_fleet import Fate, Fleet

DRIFT = Finding("drift", "edpm_nova", "nova.conf differs.", "Run deploy.")
EXPIRY = Finding("certificate", "", "It expires in 3 days.", "Renew it.")


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    for host in ("one", "two"):
        fleet.add(host)
    assert fleet.run().ok
    return fleet


def pending(fleet):
    return {host: entry.roles for host, entry in fleet.plan().hosts.items() if entry.roles}


def finds(*findings):
    return Fate(notes=({"event": "verified", "findings": [vars(finding) for finding in findings]},))


@pytest.mark.parametrize("playbook", ["verify", "reboot"])
@pytest.mark.parametrize("fate", [Fate(), Fate(unreachable="one"), finds(EXPIRY), Fate(kill_after=600)])
def test_records_outlive_a_playbook_that_applies_no_role(fleet, playbook, fate):
    fleet.run(playbook, fate=fate)
    assert pending(fleet) == {}


def test_drift_makes_its_role_pending_on_its_host_and_says_why(fleet):
    fleet.run("verify", ["one"], finds(DRIFT, EXPIRY))
    assert pending(fleet) == {"one": ["edpm_nova"]}
    (reason,) = fleet.plan().hosts["one"].reasons
    assert (reason.startswith("edpm_nova had findings in run "), reason.endswith(": drift")) == (True, True)
    assert fleet.run().ok
    assert pending(fleet) == {}


def test_a_rotation_outdates_the_roles_that_hold_the_key(fleet):
    fleet.run("rotate_ceph_key", ["one"])
    assert pending(fleet) == {"one": ["edpm_ceph_client", "edpm_nova"]}


def test_the_roles_that_a_run_skipped_are_pending_once_another_state_directory_is_found(fleet):
    def during(host, role):
        (journal,) = fleet.directory.glob("*/exchange/journal")
        with journal.open("a") as file:
            print(json.dumps({"event": "other_state", "host": host, "whole": True}), file=file)

    assert fleet.run("nova", ["one"], Fate(during=during), force=True).ok
    assert fleet.plan("libvirt").hosts["one"].reasons == ["another state directory has deployed it since"]
    assert list(pending(fleet)) == ["one"]


def test_findings_are_reported_shown_and_kept(fleet):
    report = fleet.run("verify", ["one"], finds(DRIFT, EXPIRY))
    assert report.hosts["one"].findings == Runner(fleet.state.directory).logs().hosts["one"].findings == [DRIFT, EXPIRY]
    views.report(Console(file=(shown := io.StringIO())), report)
    assert "one: certificate\n  It expires in 3 days.\n  Renew it.\n" in shown.getvalue()


def test_a_host_that_was_scaled_in_is_forgotten_until_it_is_deployed_again(fleet):
    runner = Runner(fleet.state.directory)
    assert fleet.run("scale_in", ["one"], Fate(notes=({"event": "forget"},))).hosts["one"].removed
    assert list(runner.status()) == ["two"]
    assert fleet.plan().hosts["one"].reasons == ["no complete run is on record"]
    assert fleet.run().ok
    assert list(runner.status()) == ["one", "two"]


def test_scaling_a_machine_in_makes_its_other_name_pending(fleet):
    fleet.variables["alias"] = dict(fleet.variables["one"])
    assert fleet.run().ok
    assert pending(fleet) == {}
    fleet.run("scale_in", ["one"], Fate(notes=({"event": "forget"},)))
    assert set(pending(fleet)) == {"one", "alias"}


@pytest.mark.parametrize(
    ("fate", "left"),
    [
        (Fate(unreachable="one"), "skipped"),
        (Fate(notes=({"event": "torn"},)), "pending"),
        (Fate(notes=({"event": "forget"},)), "pending"),
    ],
    ids=["untouched", "in doubt", "removed"],
)
def test_a_host_that_a_node_may_have_removed_unheard_is_not_skipped(fleet, fate, left):
    fleet.nodes["one"] = "site-a"
    fleet.run("scale_in", ["one"], fate)
    assert {host: entry.result for host, entry in fleet.plan().hosts.items()} == {"one": left, "two": "skipped"}
