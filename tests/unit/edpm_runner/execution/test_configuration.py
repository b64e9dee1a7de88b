import subprocess

import pytest

from edpm_runner.execution.configuration import Configuration


@pytest.mark.parametrize(("theirs", "seconds"), [("", 15), ("-o ServerAliveInterval=7", 7)])
def test_ssh_gets_keepalives_and_the_operators_win(tmp_path, theirs, seconds):
    """`ssh -G` connects to nothing."""
    environment = {"ANSIBLE_SSH_EXTRA_ARGS": theirs}
    environment |= Configuration(environment, tmp_path).for_ansible(tmp_path)
    command = ["ssh", "-G", "-F", "/dev/null", *environment["ANSIBLE_SSH_EXTRA_ARGS"].split(), "host.invalid"]
    assert f"serveraliveinterval {seconds}" in subprocess.check_output(command, text=True).splitlines()


def test_ansible_orders_a_set_alike_in_each_run(tmp_path):
    assert Configuration({}, tmp_path).for_ansible(tmp_path).get("PYTHONHASHSEED") == "0"
