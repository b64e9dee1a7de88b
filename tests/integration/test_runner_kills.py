"""Twenty real runs, each killed at a random moment and finished by the next."""

import contextlib
import random
import signal
import time

import psutil
import pytest

from tests.lab.settings import PASSWORD
from tests.support import ceph
from tests.support.runner import Site, eventually, finish, inventory_of, read_until

USERS = ("openstack", "cinder")


def kill_after(site, playbook, lines, seconds, everything):
    """Counting progress lines spreads the kills over a run, whatever the machine's speed.

    Returns whether the run was still going. `everything` also takes Ansible at once, as a power cut would.
    """
    running = site.start("run", "--json", playbook)
    for _ in range(lines):
        running.stderr.readline()
    time.sleep(seconds)
    if running.poll() is None:
        victims = psutil.Process(running.pid).children(recursive=True) if everything else []
        running.kill()
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
    return finish(running).status == -signal.SIGKILL


@pytest.fixture(scope="module")
def fleet(lab, tmp_path_factory):
    boxes, site = [lab.box(), lab.box()], Site(tmp_path_factory.mktemp("site"))
    site.write("hosts.yml", inventory_of(lab, boxes, variables={"edpm_ceph_client_files_source": "ceph"}))
    write_keys(site, "start")
    first = site.run("ceph_client")
    assert first.status == 0
    return site, boxes, len(first.stderr.splitlines()), ["start"]


def write_keys(site, version):
    keys = {user: ceph.key(f"{user} {version}") for user in USERS}
    files = {f"ceph.client.{user}.keyring": f"[client.{user}]\nkey = {key}\n" for user, key in keys.items()}
    ceph.write(site.folder / "ceph", {"ceph.conf": ceph.conf(), **files})
    return keys


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.full] * (seed > 1)) for seed in range(17)])
def test_a_killed_run_on_fast_hosts_is_finished_by_the_next(fleet, seed):
    site, boxes, steps, applied = fleet
    rng = random.Random(seed)
    while True:
        write_keys(site, version := str(rng.random()))
        if kill_after(site, "ceph_client", rng.randrange(steps), rng.uniform(0, 0.5), everything=seed % 2):
            break
        applied.append(version)
    # Half of the time the operator goes back, which is when a stale record would cause a wrong skip.
    applied.append(applied[-1] if seed % 4 < 2 else version)
    keys = write_keys(site, applied[-1])
    outcome = site.run("ceph_client")
    assert outcome.status == 0, outcome.stdout
    for box in boxes:
        assert {value for _, value in ceph.secrets(box).values()} == set(keys.values())
        assert all(key in box.sh(f"cat /etc/ceph/ceph.client.{user}.keyring") for user, key in keys.items())
    assert site.plan("ceph_client").status == 0


@pytest.fixture(scope="module")
def node(lab, tmp_path_factory):
    vm, control, site = lab.vm(), lab.control(), Site(tmp_path_factory.mktemp("site"))
    site.write("hosts.yml", inventory_of(lab, [vm], control=control))
    return site, vm, control


@pytest.mark.full
@pytest.mark.parametrize(("seed", "stage"), [(0, "Deploy libvirt"), (1, "Deploy Nova"), (2, "Deploy the Ceph client")])
def test_a_killed_whole_deployment_is_finished_by_the_next(node, seed, stage):
    """The first is the host's first deployment. The others run every role, and change a setting of Nova's."""
    site, vm, control = node
    process = "systemctl show --value -p MainPID nova-compute"
    before = vm.sh(process)
    site.write("group_vars/compute.yml", {"edpm_nova_config": {"DEFAULT": {"reserved_host_disk_mb": 100 + seed}}})
    running = site.start("run", "--json", "--force")
    read_until(running, stage)
    time.sleep(random.Random(seed).uniform(5, 25))
    running.kill()
    assert finish(running).status == -signal.SIGKILL
    eventually(lambda: not site.processes())

    outcome = site.run()
    assert outcome.status == 0, outcome.stdout
    assert outcome.results[vm.name] != "skipped"
    assert f"{100 + seed}" in vm.sh("grep ^reserved_host_disk_mb /etc/nova/nova-edpm.conf")
    assert vm.sh(process) not in ("0", before)
    assert vm.sh("ls /var/lib/edpm-compute/owed") == ""
    services = control.cloud().compute.services(host=vm.fqdn, binary="nova-compute")
    assert [service.state for service in services] == ["up"]
    assert vm.fqdn in control.sh("nova-manage cell_v2 list_hosts")
    assert site.run().results == {vm.name: "skipped"}
    assert PASSWORD.encode() not in site.stored_bytes()
