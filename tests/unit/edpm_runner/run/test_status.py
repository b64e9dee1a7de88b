"""What runs find on the hosts, as `status` and `metrics` show it, and which runs wait for each other."""

import pytest

from edpm_runner import Runner, cli
from edpm_runner.core.errors import NotStartedError
from tests.support.simulated_fleet import Fate, Fleet

VERSIONS = {"nova": "2:31.0.0-6", "libvirt": "11.3.0-3", "qemu": "1:10.0.2", "kernel": "6.12.48"}
NOON = 1_800_014_400


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    for number in range(14):
        fleet.add(f"c{number:02}")
    assert fleet.run().ok
    find(fleet, None, versions=VERSIONS, drift=[], certificate_expires=NOON + 86400)
    return fleet


def find(fleet, hosts, *more, check=False, **fields):
    fleet.run("verify", hosts, Fate(notes=({"event": "status", "fields": fields}, *more)), check=check)


def shown(fleet, capsys, command):
    assert cli.main([command, "--state-dir", str(fleet.state.directory)]) == 0
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_hosts_that_are_alike_share_a_line_with_their_first_certificate(fleet, capsys):
    find(fleet, ["c05"], certificate_expires=NOON)
    find(fleet, ["c01", "c02"], drained=True, reboot=["a kernel"], old_qemu=["instance-1"], drift=["edpm_nova"])
    versions = " ".join(VERSIONS.values())
    assert shown(fleet, capsys, "status")[1:4] == [
        f"c00 and 11 more {versions} 2027-01-15 on c05",
        f"c01, c02 {versions} nova drained needed 2 guests 2027-01-16 on c01",
        "",
    ]
    metrics = shown(fleet, capsys, "metrics")
    assert {'edpm_runner_host_drained{host="c01"} 1', 'edpm_runner_host_drained{host="c00"} 0'} < set(metrics)
    assert f'edpm_runner_host_certificate_expiry_timestamp_seconds{{host="c05"}} {NOON}' in metrics


def test_a_line_for_many_hosts_has_the_oldest_of_their_times(fleet, capsys):
    find(fleet, None, verified=NOON)
    find(fleet, ["c07"], verified=NOON - 86400)
    find(fleet, None)
    assert " 2027-01-14 " in shown(fleet, capsys, "status")[-1]


def test_a_short_name_gets_the_full_one_suggested(fleet, capsys):
    fleet.add("c1.example.com")
    fleet.run()
    assert cli.main(["status", "c1", "--state-dir", str(fleet.state.directory)]) == 2
    assert "Did you mean c1.example.com?" in capsys.readouterr().err


def test_drift_lasts_until_its_role_is_deployed_and_the_rest_outlives_pruning_and_dry_runs(fleet):
    runner = Runner(fleet.state.directory)
    find(fleet, ["c00"], drift=["edpm_host", "edpm_nova"])
    find(fleet, ["c00"], check=True, versions={})
    fleet.run("nova", ["c00"], Fate(fails=("c00", "edpm_nova")), force=True)
    assert runner.status()["c00"].drift == ["edpm_host", "edpm_nova"]
    fleet.run("nova", ["c00"], force=True)
    runner.prune(keep=0)
    assert (runner.status()["c00"].drift, runner.status()["c00"].versions) == (["edpm_host"], VERSIONS)


def test_a_host_that_was_scaled_in_has_no_metrics(fleet, capsys):
    fleet.run("scale_in", ["c00"], Fate(notes=({"event": "forget"},)))
    assert not [line for line in shown(fleet, capsys, "metrics") if "c00" in line]


@pytest.mark.parametrize(
    ("first_checks", "second", "second_checks", "waits"),
    [
        (True, "deploy", True, False),
        (True, "verify", False, False),
        (True, "drain", True, False),
        (True, "drain", False, True),
        (True, "deploy", False, True),
        (False, "verify", False, True),
        (False, "deploy", True, True),
    ],
)
def test_only_runs_that_both_only_read_go_together(fleet, first_checks, second, second_checks, waits):
    waited = []

    def meanwhile(_host, _role):
        try:
            fleet.run(second, ["c00"], check=second_checks, force=True, lock_timeout=0)
            waited.append(False)
        except NotStartedError:
            waited.append(True)

    fleet.run("nova", ["c00"], Fate(during=meanwhile), check=first_checks, force=True)
    assert waited == [waits]
