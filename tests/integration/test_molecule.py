"""The molecule scenarios, one after another on one host: each role's playbook alone, twice, then verified."""

import os
import subprocess

import pytest

from tests.lab.settings import CHECKOUT


@pytest.fixture(scope="module")
def host(lab):
    lab.control()
    return lab.vm()


@pytest.fixture(scope="module")
def inventory(lab, host):
    return lab.inventory([host], lab.control())


@pytest.mark.parametrize("scenario", ["libvirt", "ceph_client", "nova", "cells"])
def test_scenario(inventory, scenario, tmp_path):
    environment = {**os.environ, "ANSIBLE_INVENTORY": str(inventory), "MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path)}
    command = ["molecule", "test", "--scenario-name", scenario]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Verifier completed successfully" in done.stdout + done.stderr, "molecule found no tests to verify with"


@pytest.mark.full
def test_the_playbooks_one_by_one_have_made_a_hypervisor(lab, host):
    server = lab.control().boot("molecule", host)
    assert f"vms/{server.id}_disk" in host.sh(f"virsh -c qemu:///system dumpxml {server.id}")
