"""From a plain host to a running instance, through edpm-runner. Each test starts from that deployed host."""

import json
import os
import shutil
from dataclasses import dataclass

import pytest

from tests.lab.playbooks import Outcome
from tests.support import disturbance, witness
from tests.support.runner import Site


@dataclass(frozen=True)
class FirstRun:
    results: dict
    seen: witness.Seen
    site: Site


@pytest.fixture(scope="module")
def control(lab):
    return lab.control()


@pytest.fixture(scope="module")
def machine(lab):
    return lab.vm()


@pytest.fixture(scope="module")
def inventory(lab, machine, control):
    return lab.inventory([machine], control)


@pytest.fixture(scope="module")
def first(machine, inventory, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("operator"))
    site.write("hosts.yml", inventory.read_text())
    with witness.watching(machine) as seen:
        outcome = site.run()
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return FirstRun(outcome.results, seen, site)


@pytest.fixture(scope="module")
def server(first, machine, control):
    return control.boot(f"whole-{machine.name}", machine)


@pytest.fixture
def site(first, tmp_path):
    """The operator's workplace after the first run. No test changes the host, or it would have to be restored."""
    site = Site(tmp_path)
    shutil.copy(first.site.directory / "hosts.yml", site.directory)
    shutil.copytree(first.site.state, site.state)
    shutil.copytree(first.site.collection, site.collection, dirs_exist_ok=True)
    return site


def test_the_first_run_changes_the_host_in_few_modules(first, machine):
    assert first.results == {machine.name: "changed"}
    assert len(first.seen.modules) == witness.FIRST_DEPLOY, first.seen.modules
    assert first.seen.nova_importers, "the first run asks Nova for its options, which the witness should have seen"


def test_status_has_the_versions_that_the_first_run_left(site, machine):
    names = {"nova": "python3-nova", "libvirt": "libvirt0", "qemu": "qemu-system-x86"}
    expected = {what: machine.sh(f"dpkg-query -W -f '${{Version}}' {name}") for what, name in names.items()}
    shown = site.call("status", "--json").json["hosts"][machine.name]
    assert shown["versions"] == expected | {"kernel": machine.sh("uname -r")}


def test_an_instance_boots_with_its_disk_in_ceph(server, machine, control):
    assert f"{server.id}_disk" in control.sh("rbd ls vms")
    assert f"vms/{server.id}_disk" in machine.sh(f"virsh -c qemu:///system dumpxml {server.id}")


@pytest.mark.usefixtures("first")
def test_nova_gets_libvirts_events_from_the_first_run_on(machine):
    _, first_start, *later = machine.sh("cat /var/log/nova/nova-compute.log").split("Starting compute node")
    assert ["does not support events" in start for start in (first_start, *later)] == [True, False]


@pytest.mark.usefixtures("first")
def test_each_ceph_user_but_admin_has_a_secret_with_its_key(machine, control):
    virsh = "virsh --quiet -c secret:///system"
    listing = f"{virsh} secret-list | while read id _ usage _; do echo $usage $({virsh} secret-get-value $id); done"
    keys = {f"ceph.client.{user}": control.sh(f"ceph auth get-key client.{user}") for user in ("openstack", "cinder")}
    assert dict(line.split() for line in machine.sh(listing).splitlines()) == keys


def test_the_second_run_skips_the_host_and_opens_no_connection(site, machine):
    # `ssh -G` only prints its settings.
    script = f'#!/bin/sh\ntest "$1" = -G && exec {shutil.which("ssh")} "$@"\ntouch "$0.called"\nexit 255\n'
    spy = site.write("bin/ssh", script)
    spy.chmod(0o755)
    path = {"PATH": f"{spy.parent}:{os.environ['PATH']}"}
    assert site.run(env=path).results == {machine.name: "skipped"}
    assert not spy.with_suffix(".called").exists()
    assert site.run("--force", "--check", env=path).status == 1
    assert spy.with_suffix(".called").exists(), "the spy would not have seen a connection"


def test_a_variable_of_nova_reruns_its_role_alone(site, machine):
    site.write(f"host_vars/{machine.name}.yml", {"edpm_nova_start_timeout": 1500})
    with witness.watching(machine) as seen:
        assert site.run().results == {machine.name: "unchanged"}
    assert set(seen.components) == {"nova"}


@pytest.mark.usefixtures("server")
@pytest.mark.parametrize("playbook", ["deploy", "host", "libvirt", "ceph_client", "nova"])
def test_a_rerun_takes_two_modules_and_changes_nothing(lab, machine, inventory, playbook):
    with witness.watching(machine) as seen, disturbance.watching(machine) as disturbed:
        changed = lab.playbook(f"edpm.compute.{playbook}", inventory).changed
    assert changed[machine.name] == 0
    assert (len(seen.modules), seen.nova_importers, disturbed.units) == (witness.CONVERGED, [], set()), seen


@pytest.mark.usefixtures("server")
def test_verify_finds_nothing(lab, machine, control, inventory, tmp_path, monkeypatch):
    for name, value in control.environment().items():
        monkeypatch.setenv(name, value)
    lab.playbook("edpm.compute.verify", inventory, variables={"edpm_verify_report": tmp_path / "report.json"})
    assert json.loads((tmp_path / "report.json").read_text())["hosts"][machine.name]["findings"] == []


@pytest.mark.full
def test_plain_ansible_runner_changes_nothing(site, machine, inventory):
    words = ("run", site.directory / "private", "-p", "edpm.compute.deploy", "--inventory", inventory)
    outcome = site.call(*words, program="ansible-runner", env={"ANSIBLE_NOCOLOR": "1"})
    assert (outcome.status, Outcome(0, outcome.stdout).changed[machine.name]) == (0, 0), outcome.stdout


@pytest.mark.usefixtures("first")
def test_a_later_play_can_read_the_result_of_a_role_that_had_nothing_to_do(lab, inventory, tmp_path):
    check = {"ansible.builtin.assert": {"that": "edpm_host_result.reboot_required is false"}}
    plays = [{"import_playbook": "edpm.compute.host"}, {"hosts": "compute", "gather_facts": False, "tasks": [check]}]
    (tmp_path / "play.yml").write_text(json.dumps(plays))
    assert "All assertions passed" in lab.playbook(tmp_path / "play.yml", inventory).stdout
