"""./dev lab as a newcomer would use it, in a lab of its own beside that of the other tests."""

import os
import subprocess

import pytest

from tests.lab.settings import CHECKOUT


def lab_command(*words, status=0):
    environment = {**os.environ, "EDPM_LAB_NAME": "commands"}
    command = [CHECKOUT / "dev", "lab", *words]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == status, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout + done.stderr


@pytest.mark.full
def test_a_lab_comes_up_passes_on_output_and_status_and_goes_down():
    try:
        lab_command("up", "--computes", "1")
        said = lab_command("ssh", "compute-1", "whoami; sudo whoami; hostname; exit 7", status=7)
        assert said.split() == ["deployer", "root", "compute-1"]
        assert lab_command("exec", "--", "sh", "-c", "ip route show default; exit 3", status=3) == ""
        assert "compute-1 | SUCCESS" in lab_command("exec", "--", "ansible", "compute", "-m", "ping")
    finally:
        lab_command("down")
    assert "compute-1 is not running" in lab_command("ssh", "compute-1", "true", status=1)
