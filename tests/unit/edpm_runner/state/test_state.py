"""A damaged or full state directory, the history and its pruning."""

import contextlib
import os
import random
import resource
import signal
import tempfile
from pathlib import Path

import pytest

from edpm_runner import Result, Runner, RunnerError
from tests.support.simulated_fleet import Fate, Fleet

TEAM = 61000


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    fleet.add("a")
    fleet.add("b")
    assert fleet.run().ok
    return fleet


def reasons(fleet, host="a", **options):
    return list(fleet.plan(**options).hosts[host].reasons)


def test_one_nova_setting_runs_only_nova_and_libvirt_takes_its_dependents_along(fleet):
    fleet.variables["a"]["edpm_nova"] = fleet.variables["b"]["edpm_libvirt"] = 1
    hosts = fleet.run().hosts
    assert (hosts["a"].roles, hosts["a"].reasons) == (["edpm_nova"], ["edpm_nova changed"])
    assert hosts["b"].roles == ["edpm_libvirt", "edpm_ceph_client", "edpm_nova"]


def test_a_role_reruns_after_one_that_it_depends_on_ran_with_the_same_inputs(fleet):
    fleet.run("libvirt", ["a"], force=True)
    assert reasons(fleet, playbook="ceph_client") == ["edpm_ceph_client depends on edpm_libvirt, which has run since"]
    assert fleet.run("ceph_client").ok
    assert fleet.plan("ceph_client").ok


def test_a_host_of_the_same_name_and_address_at_another_site_is_not_skipped(fleet):
    fleet.variables["a"]["ansible_ssh_common_args"] = "-J production.example.com"
    assert "may be of another machine" in reasons(fleet)[0]
    assert reasons(fleet, "b") == []


def as_user(uid, action):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    status = 1
    try:
        os.setgroups([TEAM])
        os.setgid(uid)
        os.setuid(uid)
        os.umask(0o077)
        status = int(not action())
    finally:
        os._exit(status)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as several users")
def test_a_group_shares_a_setgid_directory_and_nobody_else_reads_it(fleet):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        team = Fleet(Path(name), variables=fleet.variables)
        team.happened("nothing yet")
        os.chmod(f"{name}/diary", 0o666)
        (state := team.state.directory).mkdir()
        os.chown(state, 0, TEAM)
        state.chmod(0o2770)
        assert as_user(61001, lambda: team.run().ok)
        assert as_user(61002, lambda: team.plan().ok and team.run(force=True).ok and Runner(state).logs().hosts)
        assert not [path for path in state.rglob("*") if path.stat().st_mode & 0o007 or path.stat().st_gid != TEAM]
        assert as_user(61001, lambda: len(Runner(state).prune(keep=0)) == 2)


def test_max_age(fleet):
    assert reasons(fleet, max_age=3600) == []
    assert reasons(fleet, max_age=0) == ["the last complete run is older than --max-age"]


def test_a_machine_changed_under_another_name_is_not_skipped_under_its_old_one(fleet):
    fleet.variables["renamed"] = {**fleet.variables["a"], "edpm_nova": 1}
    fleet.run(hosts=["renamed"])
    assert "used its address under another name" in reasons(fleet)[0]
    assert reasons(fleet, "b") == []


def test_a_lost_key_reruns_and_a_short_one_is_refused(fleet):
    key = fleet.state.directory / "key"
    key.write_text("")
    with pytest.raises(RunnerError, match="damaged or too short"):
        fleet.run()
    key.unlink()
    assert reasons(fleet) == ["the key of the state directory changed"]


def test_the_key_may_live_elsewhere(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("0123456789abcdef0123\n")
    monkeypatch.setenv("EDPM_RUNNER_KEY_FILE", str(tmp_path / "secret"))
    fleet = Fleet(tmp_path)
    fleet.add("a")
    fleet.run()
    assert reasons(fleet) == []
    assert not (fleet.state.directory / "key").exists()


def test_damage_gives_a_message_or_a_rerun_and_never_a_skip(fleet):
    fleet.run(force=True, fate=Fate(fails=("a", "edpm_nova")))
    path = fleet.state.directory / "state.db"
    whole, rng, messages = path.read_bytes(), random.Random(1), 0
    used = [offset for offset, byte in enumerate(whole) if byte]
    for _ in range(300):
        at, size = rng.choice(used), rng.choice([1, 1, 8, 512])
        damaged = [whole[:at], whole[:at] + rng.randbytes(size) + whole[at + size :]]
        path.write_bytes(rng.choice([*damaged, damaged[1]]))
        try:
            assert "edpm_nova" in fleet.plan().hosts["a"].roles
        except RunnerError as error:
            messages += str(fleet.state.directory) in str(error)
    assert messages > 50


@contextlib.contextmanager
def no_file_beyond(size):
    """Writes fail as they do on a full disk."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_no_host_is_touched_if_its_record_cannot_be_withdrawn(fleet):
    fleet.take_diary()
    fleet.variables["a"]["edpm_nova"] = 1
    with pytest.raises(RunnerError, match="Check its free space"), no_file_beyond(4096):
        fleet.run()
    assert fleet.take_diary() == []
    assert fleet.run().hosts["a"].roles == ["edpm_nova"]


def test_pruning_spares_failed_and_preserved_runs_and_all_records(fleet):
    runner = Runner(fleet.state.directory)
    failed = fleet.run(force=True, hosts=["a"], fate=Fate(fails=("a", "edpm_nova"))).run_id
    assert runner.status()["a"].last.result is Result.FAILED
    fleet.run()
    preserved = fleet.run(preserve=True).run_id
    for _ in range(4):
        fleet.run()
    runner.prune(keep=1)
    assert [run.outcome for run in runner.history()] == ["skipped", "skipped", "ok", "failed"]
    assert runner.logs(failed).hosts["a"].result is Result.FAILED
    runner.prune(older_than=0)
    assert [run.run_id for run in runner.history()] == [preserved]
    assert [path.stem for path in (fleet.state.directory / "logs").iterdir()] == [preserved]
    runner.preserve(preserved, False)
    assert runner.prune(keep=0) == [preserved]
    assert reasons(fleet) == []


def test_pruning_never_makes_an_old_failure_a_hosts_last_result(fleet):
    runner = Runner(fleet.state.directory)
    failed = fleet.run(force=True, fate=Fate(fails=("a", "edpm_nova"))).run_id
    fleet.run(hosts=["a"])
    fleet.add("c")
    fleet.run(hosts=["c"])
    runner.prune(keep=1)
    status = runner.status()
    assert (status["a"].last, status["a"].withdrawn) == (None, {})
    assert status["b"].last_run == failed
    assert runner.logs(failed).hosts["a"].result is Result.FAILED


def test_a_retried_id_gets_a_number_and_an_id_is_never_a_path(fleet):
    assert [fleet.run(run_id="job").run_id for _ in range(3)] == ["job", "job-2", "job-3"]
    with pytest.raises(RunnerError, match="run id"):
        fleet.run(run_id="../job")


def test_inputs_that_change_while_a_role_uses_them_leave_the_host_pending_and_fail_the_run(fleet):
    report = fleet.run(force=True, fate=Fate(edits=("a", "edpm_nova"), edits_late=True))
    assert not report.ok
    assert report.warnings == ["a stays pending, since its inputs changed during the run."]
    assert fleet.run().hosts["a"].roles == ["edpm_nova"]
