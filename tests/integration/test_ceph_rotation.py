"""The playbook rotate_ceph_key, and the procedure that the manual gives, against a real cluster."""

import json
import subprocess
import uuid

import pytest

from tests.lab.shell import wait_for
from tests.support import ceph, ceph_leaks
from tests.support.ceph_cluster import Client

ROTATE = {"playbook": "rotate_ceph_key"}


@pytest.fixture
def client(lab, fresh_box, tmp_path):
    """Its host runs the guest `early` as the user `old`."""
    client = Client(lab, fresh_box, tmp_path / "ceph")
    client.old = client.user("nova")
    assert holders(client, client.files(client.old)).startswith("No guest")
    client.start_guest(fresh_box, "early", client.old, client.fsid)
    yield client
    client.close(fresh_box)


def holders(client, files, *flags, **variables):
    """The guests that the playbook's last task shows, with the reasons."""
    last = client.play(files, *flags, **ROTATE, **variables).stdout.rpartition("Show the guests")[2]
    shown = json.JSONDecoder().raw_decode(last.partition(" => ")[2])[0]["msg"]
    return shown if isinstance(shown, str) else {item["guest"]: item["reason"] for item in shown}


def test_only_a_key_that_works_is_installed_and_a_guest_keeps_its_disk(client):
    box, pid = client.box, "cat /run/libvirt/qemu/early.pid"
    wrong = {"ceph.conf": client.conf, "ceph.keyring": ceph.keyring(client.old)}
    assert f"ceph.client.{client.old}: the cluster refused the key" in client.refusal(wrong, **ROTATE)

    process, files = box.sh(pid), client.files(client.user("nova"))
    with ceph_leaks.command_lines(box) as seen:
        assert holders(client, files) == {"early": "running since before the key was replaced"}
    assert not client.shows_a_key(seen[0])
    assert ceph.secrets(box)[client.fsid][1] == client.keys[client.old]
    assert box.sh(pid) == process
    assert client.writes(box, "early")
    client.start_guest(box, "late", client.old, client.fsid)
    assert client.writes(box, "late")

    before = ceph.snapshot(box)
    assert list(holders(client, files)) == ["early"]
    assert ceph.snapshot(box) == before


@pytest.mark.full
def test_a_host_that_cannot_reach_the_cluster_stops_all_and_one_that_is_down_does_not(client, lab, tmp_path):
    other, before = lab.box(), ceph.snapshot(client.box)
    other.sh(f"ip route add blackhole {client.control.address}/32")
    files, hosts = client.files(client.old, client.user("spare")), [other, client.box]
    result = client.play(files, **ROTATE, hosts=hosts, fails=True, primary_user=client.old, probe_timeout=10)
    assert result.failed == [other.name]
    assert "no monitor answered in 10 s" in result.stdout
    assert ceph.snapshot(client.box) == before

    other.stop()
    inventory = client.inventory(client.files(client.old), hosts)
    command = ["edpm-runner", "run", "rotate_ceph_key", "-i", inventory, "--json", "--state-dir", tmp_path / "state"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    results = {name: host["result"] for name, host in json.loads(done.stdout)["hosts"].items()}
    assert (done.returncode, results) == (1, {other.name: "unreachable", client.box.name: "unchanged"})


@pytest.mark.full
def test_a_pending_key_takes_over_in_a_real_run_and_not_in_check_mode(client):
    user, before = client.old, ceph.snapshot(client.box)
    (entry,) = json.loads(client.run(f"ceph auth get-or-create-pending client.{user} --format json"))
    old_key, client.keys[user] = client.keys[user], entry["pending_key"]
    get_key = f"ceph auth get-key client.{user}"

    assert client.play(client.files(user), "--check", **ROTATE).changed == {client.box.name: 1}
    assert client.run(f"sh -c 'sleep 12; {get_key}'") == old_key  # Monitors commit a pending key every 5 s.
    assert ceph.snapshot(client.box) == before
    assert list(holders(client, client.files(user))) == ["early"]
    wait_for("the pending key", lambda: client.run(get_key) == entry["pending_key"], 120, 2)


@pytest.mark.full
def test_a_new_user_replaces_the_old_one(client):
    box, old, new = client.box, client.old, client.user("nova2")
    new_uuid = str(uuid.uuid5(uuid.UUID(client.fsid), f"client.{new}"))
    both = {"primary_user": new, "secret_uuids": {"ceph": {old: client.fsid, new: new_uuid}}, "retiring_users": [old]}
    ceph.define_guest(box, "stopped", ceph.rbd_disk(old, f"uuid='{client.fsid}'"))
    ceph.define_guest(box, "legacy", ceph.rbd_disk(old, f"uuid='{ceph.OTHER_FSID}'"))
    ceph.define_guest(box, "unrelated", ceph.rbd_disk("other", f"uuid='{ceph.OTHER_FSID}'"))
    assert holders(client, client.files(old, new), **both) == {
        "early": "running as a retiring user",
        "stopped": "defined with a retiring user",
        "legacy": f"logs in with the secret {ceph.OTHER_FSID}, which the role does not manage",
    }
    assert client.writes(box, "early")
    client.start_guest(box, "moved", new, new_uuid)

    ceph.virsh(box, "destroy", "early")
    for guest in ("early", "stopped", "legacy"):
        ceph.virsh(box, "undefine", guest)
    assert holders(client, client.files(new), secret_uuids={"ceph": {new: new_uuid}}).startswith("No guest")
    client.run(f"ceph auth rm client.{old}")
    assert list(ceph.secrets(box)) == [new_uuid]
    assert client.writes(box, "moved")
