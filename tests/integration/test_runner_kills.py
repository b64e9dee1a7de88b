"""Real runs, each killed at a random moment and finished by the next."""

import contextlib
import random
import signal
import time

import psutil
import pytest

from tests.support import ceph
from tests.support.runner import Site, finish, inventory_of, secrets_snapshot

USERS = ("openstack", "cinder")


def kill_after(site, playbook, lines, seconds, everything):
    """Counting progress lines spreads the kills over a run, whatever the machine's speed.

    Returns whether the run was still going. `everything` also takes Ansible at once, as a power cut would.
    """
    running = site.start("run", "--json", "--show-tasks", playbook)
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
def deployed(lab, tmp_path_factory):
    boxes, site = [lab.box(), lab.box()], Site(tmp_path_factory.mktemp("site"))
    site.write("hosts.yml", inventory_of(lab, boxes, variables={"edpm_ceph_client_files_source": "ceph"}))
    write_keys(site, "start")
    first = site.run("ceph_client", "--show-tasks")
    assert first.status == 0
    return site, boxes, len(first.stderr.splitlines()), secrets_snapshot(boxes)


def write_keys(site, version):
    keys = {user: ceph.key(f"{user} {version}") for user in USERS}
    files = {f"ceph.client.{user}.keyring": f"[client.{user}]\nkey = {key}\n" for user, key in keys.items()}
    ceph.write(site.directory / "ceph", {"ceph.conf": ceph.conf(), **files})
    return keys


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.full] * (seed > 0)) for seed in range(6)])
def test_a_killed_run_on_fast_hosts_is_finished_by_the_next(deployed, tmp_path, seed):
    original, boxes, steps, restore = deployed
    restore()
    site, rng, applied = Site(tmp_path, like=original), random.Random(seed), ["start"]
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
