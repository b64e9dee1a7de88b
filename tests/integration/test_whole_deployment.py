"""From plain hosts to a running instance, through ./dev lab as a newcomer would. The tests are one story, in order."""

import json
import os
import subprocess

import pytest
import yaml

from tests.lab import commands, network
from tests.lab.control import Control
from tests.lab.host import Host
from tests.lab.playbooks import Outcome
from tests.lab.settings import CHECKOUT
from tests.support import witness

NAMES = ("compute-1", "compute-2")
PIDS = "systemctl show --value -p MainPID nova-compute virtlogd; cat /run/libvirt/qemu/instance-*.pid"


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")

    def run(*words, status=0):
        environment = {**os.environ, "EDPM_RUNNER_STATE_DIR": str(folder / "state")}
        command = [CHECKOUT / "dev", *words]
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout[-6000:] + done.stderr[-6000:]
        return done.stdout

    run("lab", "up", "--computes", "2", "--control")
    yield run
    for name in NAMES:  # The control host stays, for the tests that follow.
        Host(name).stop()


def results(dev, *flags):
    report = json.loads(dev("lab", "exec", "--", "edpm-runner", "run", "--json", *flags))
    return [report["hosts"][name]["result"] for name in NAMES]


def set_variables(name, **variables):
    own = commands.INVENTORY.with_name("host_vars") / f"{name}.yml"
    own.parent.mkdir(exist_ok=True)
    own.write_text(yaml.safe_dump(variables))


def test_lab_commands_pass_on_output_and_status(dev):
    assert dev("lab", "ssh", "compute-2", "whoami; sudo whoami; hostname; exit 7", status=7).split() == [
        "deployer",
        "root",
        "compute-2",
    ]
    assert (
        dev("lab", "exec", "--", "sh", "-c", "ip route show default; echo $OS_USERNAME; exit 3", status=3) == "admin\n"
    )
    assert Control("control").sh("mariadb -Ne 'select name from nova_api.cell_mappings'") == "cell0"


def test_the_first_run_changes_both_hosts(dev):
    with witness.watching(Host("compute-1")) as seen:
        assert results(dev) == ["changed", "changed"]
    assert 0 < len(seen.modules) <= witness.FIRST_DEPLOY, seen.modules
    assert seen.nova_importers, "the first run asks Nova for its options, so the witness should have seen an import"


def test_an_instance_boots_with_its_disk_in_ceph(dev):
    control = Control("control")
    with network.entered():
        server = control.boot("first", Host("compute-1"))
    assert f"{server.id}_disk" in control.sh("rbd ls vms")
    assert f"vms/{server.id}_disk" in Host("compute-1").sh(f"virsh -c qemu:///system dumpxml {server.id}")


def test_each_ceph_user_but_admin_has_a_secret_with_its_key(dev):
    virsh = "virsh --quiet -c secret:///system"
    listing = f"{virsh} secret-list | while read id _ usage _; do echo $usage $({virsh} secret-get-value $id); done"
    keys = {f"ceph.client.{u}": Control("control").sh(f"ceph auth get-key client.{u}") for u in ("openstack", "cinder")}
    for name in NAMES:
        assert dict(line.split() for line in Host(name).sh(listing).splitlines()) == keys


def test_the_second_run_skips_both_and_starts_no_ssh(dev, tmp_path, monkeypatch):
    spy = tmp_path / "ssh"
    spy.write_text(f"#!/bin/sh\ntouch {tmp_path}/called\nexit 255\n")
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert results(dev) == ["skipped", "skipped"]
    assert not (tmp_path / "called").exists()
    dev("lab", "exec", "--", "edpm-runner", "run", "--force", "--check", status=1)
    assert (tmp_path / "called").exists(), "the spy would not have seen a connection"


def test_a_variable_changed_for_one_host_reruns_that_host_alone(dev):
    set_variables("compute-2", edpm_libvirt_log_outputs="2:journald")
    assert results(dev) == ["skipped", "changed"]


def test_a_variable_of_nova_reruns_its_role_alone(dev):
    set_variables("compute-1", edpm_nova_start_timeout=1500)
    with witness.watching(Host("compute-1")) as seen:
        assert results(dev) == ["unchanged", "skipped"]
    assert "internal_nova" in seen.modules
    assert seen.beyond_nova == []


def test_libvirt_and_ceph_alone_take_few_modules(dev):
    playbooks = ("edpm.compute.libvirt", "edpm.compute.ceph_client")
    with witness.watching(Host("compute-1")) as seen:
        dev("lab", "exec", "--", "ansible-playbook", *playbooks, "--limit", "compute-1")
    assert "libvirt_secret" in seen.modules
    assert len(seen.modules) <= witness.CONVERGED_LIBVIRT_AND_CEPH, seen.modules


def test_plain_ansible_changes_nothing_and_restarts_nothing(dev, tmp_path):
    before = Host("compute-1").sh(PIDS).split()
    assert len(before) == 3
    assert "0" not in before

    with witness.watching(Host("compute-1")) as seen:
        changed = Outcome(0, dev("lab", "exec", "--", "ansible-playbook", "edpm.compute.deploy")).changed
    assert set(NAMES) <= set(changed)
    assert set(changed.values()) == {0}
    assert 0 < len(seen.modules) <= witness.CONVERGED_DEPLOY, seen.modules
    assert seen.nova_importers == []

    runner = ("ansible-runner", "run", tmp_path, "-p", "edpm.compute.deploy", "--inventory", commands.INVENTORY)
    output = dev("lab", "exec", "--", "env", "ANSIBLE_NOCOLOR=1", *runner, "--limit", "compute-1")
    assert Outcome(0, output).changed["compute-1"] == 0
    assert Host("compute-1").sh(PIDS).split() == before
