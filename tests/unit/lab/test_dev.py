import os

import pytest

from tests import dev
from tests.lab import coverage

OUTPUT = """
TASK [edpm.compute.edpm_host : Tune the kernel] ***
skipping: [one]

TASK [edpm.compute.edpm_nova : Start nova-compute] ***
skipping: [one]
changed: [two]
"""


@pytest.fixture
def stand_ins(monkeypatch, tmp_path):
    """Has ./dev test run two checks and a pytest that exit as told. That pytest claims to have run these names."""

    def install(check=0, tests=0, ran=()):
        script = f'echo pytest ran; printf "%s\\n" {" ".join(ran)} >> "${coverage.VARIABLE}"; exit {tests}'
        monkeypatch.setattr(dev, "CHECKS", (("sh", "-c", f"exit {check}"), ("true",)))
        monkeypatch.setattr(dev, "PYTEST", ("sh", "-c", script))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dev.commands, "down_unless_shared", lambda: None)
    return install


def test_a_failed_check_fails_the_run_before_any_test(stand_ins, capfd):
    stand_ins(check=3)
    assert dev.test(False, []) == 1
    assert "pytest ran" not in capfd.readouterr().out


@pytest.mark.parametrize("status", [0, 1])
def test_the_run_ends_as_pytest_does(stand_ins, status):
    stand_ins(tests=status, ran=coverage.missing(os.devnull))
    assert dev.test(False, []) == status


@pytest.mark.parametrize("left_out", ["scale_in", "edpm_host"])
def test_the_default_run_fails_unless_it_ran_every_role_and_playbook(stand_ins, left_out):
    stand_ins(ran=set(coverage.missing(os.devnull)) - {left_out})
    with pytest.raises(dev.LabError, match=f"ran {left_out} to"):
        dev.test(False, [])


def test_skipped_tasks_and_check_mode_do_not_count(monkeypatch, tmp_path):
    monkeypatch.setenv(coverage.VARIABLE, str(tmp_path / "log"))
    coverage.note(["edpm.compute.deploy"], OUTPUT)
    coverage.note(["run", "reboot", "--check"], "")
    assert set(coverage.missing(os.devnull)) - set(coverage.missing(tmp_path / "log")) == {"deploy", "edpm_nova"}
