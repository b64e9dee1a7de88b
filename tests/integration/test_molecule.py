"""The molecule scenarios, one after another on one host: each role's playbook alone, twice, then verified."""

import os
import subprocess

import pytest

from tests.lab.settings import CHECKOUT


@pytest.fixture(scope="module")
def inventory(lab):
    control = lab.control()
    return lab.inventory([lab.vm()], control)


@pytest.mark.parametrize("scenario", ["libvirt", "ceph_client", "nova", "cells"])
def test_scenario(inventory, scenario, tmp_path):
    environment = {**os.environ, "ANSIBLE_INVENTORY": str(inventory), "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path)}
    command = ["molecule", "test", "--scenario-name", scenario]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout, "molecule found no tests to verify with"
