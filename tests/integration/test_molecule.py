"""The molecule scenarios: each role's playbook alone, twice, then verified. Each builds on the one before."""

import os
import subprocess

import pytest

from tests.lab.settings import CHECKOUT

SCENARIOS = ("libvirt", "ceph_client", "nova", "cells")


def test_no_scenario_is_left_out():
    assert {path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml")} == set(SCENARIOS)


@pytest.mark.full
def test_the_playbooks_one_by_one_make_a_hypervisor(lab, fresh_vm, tmp_path):
    control = lab.control()
    environment = {**os.environ, "ANSIBLE_INVENTORY": str(lab.inventory([fresh_vm], control))}
    for scenario in SCENARIOS:
        (tmp_path / scenario).mkdir()
        environment["MOLECULE_EPHEMERAL_DIRECTORY"] = str(tmp_path / scenario)
        command = ["molecule", "test", "--scenario-name", scenario]
        done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Verifier completed successfully" in done.stdout + done.stderr, f"{scenario} has no tests to verify with"
    server = control.boot(f"molecule-{fresh_vm.name}", fresh_vm)
    assert f"vms/{server.id}_disk" in fresh_vm.sh(f"virsh -c qemu:///system dumpxml {server.id}")
