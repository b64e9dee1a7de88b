"""The playbook rotate_ceph_key, and the procedure that the manual gives, against a real cluster."""

import json
import re
import subprocess
import uuid

import pytest

from tests.support import ceph, ceph_leaks
from tests.support.ceph_cluster import Tenant

pytestmark = pytest.mark.full


class Story:
    def __init__(self, lab, folder):
        self.lab, self.folder, self.box, self.tenant = lab, folder, lab.box(), Tenant(lab.control())
        self.old = self.tenant.user("nova")
        self.seen_keys = set()

    def rotate(self, files, *flags, hosts=None, fails=False, **variables):
        for path in self.folder.iterdir():
            path.unlink()
        variables = {"files_source": str(ceph.write(self.folder, files)), **variables}
        variables = {f"edpm_ceph_client_{name}": value for name, value in variables.items()}
        inventory = self.lab.inventory(hosts or [self.box], variables=variables)
        with ceph_leaks.command_lines(self.box) as seen:
            result = self.lab.playbook("edpm.compute.rotate_ceph_key", inventory, "-vvv", "--diff", *flags, check=False)
        assert bool(result.returncode) == fails, result.stdout[-6000:]
        self.seen_keys.update(re.findall(r"key = (\S+)", "".join(files.values())))
        assert not any(ceph.shows(result.stdout + seen[0], key) for key in self.seen_keys)
        assert ceph_leaks.files_with(self.box, self.seen_keys) == []
        return result

    def holders(self, files, **variables):
        """The guests that the playbook's last task shows, with the reasons."""
        last = self.rotate(files, **variables).stdout.rpartition("Show the guests")[2]
        shown = json.JSONDecoder().raw_decode(last.partition(" => ")[2])[0]["msg"]
        return shown if isinstance(shown, str) else {item["guest"]: item["reason"] for item in shown}

    def pid(self, guest):
        return self.box.sh(f"cat /run/libvirt/qemu/{guest}.pid")


@pytest.fixture(scope="module")
def story(lab, tmp_path_factory):
    story = Story(lab, tmp_path_factory.mktemp("ceph"))
    story.rotate(story.tenant.files(story.old))
    story.tenant.start_guest(story.box, "early", story.old, story.tenant.fsid)
    yield story
    story.tenant.close(story.box)


def test_a_key_that_does_not_work_changes_nothing(story):
    before = ceph.snapshot(story.box)
    files = {"ceph.conf": story.tenant.conf, "ceph.keyring": ceph.keyring(story.old)}
    assert f"ceph.client.{story.old}: the cluster refused the key" in story.rotate(files, fails=True).stdout
    assert ceph.snapshot(story.box) == before


def test_one_host_that_cannot_reach_the_cluster_stops_all(story, lab):
    cut_off = lab.box()
    cut_off.sh(f"ip route add blackhole {story.tenant.control.address}/32")
    before = ceph.snapshot(story.box)
    files = story.tenant.files(story.old, story.tenant.user("spare"))
    result = story.rotate(files, hosts=[story.box, cut_off], fails=True, primary_user=story.old, probe_timeout=10)
    assert result.failed == [cut_off.name]
    assert "no monitor answered in 10 s" in result.stdout
    assert ceph.snapshot(story.box) == before


def test_a_host_that_is_down_halts_no_other(story, lab, tmp_path):
    down = lab.box()
    down.stop()
    folder = ceph.write(tmp_path / "ceph", story.tenant.files(story.old))
    inventory = lab.inventory([down, story.box], variables={"edpm_ceph_client_files_source": str(folder)})
    command = ["edpm-runner", "run", "rotate_ceph_key", "-i", inventory, "--json", "--state-dir", tmp_path / "state"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    results = {name: host["result"] for name, host in json.loads(done.stdout)["hosts"].items()}
    assert (done.returncode, results) == (1, {down.name: "unreachable", story.box.name: "unchanged"})


def test_a_guest_keeps_its_disk_and_a_new_guest_starts_with_the_new_key(story):
    tenant, pid = story.tenant, story.pid("early")
    tenant.user("nova")
    assert story.holders(tenant.files(story.old)) == {"early": "running since before the key was replaced"}
    assert ceph.secrets(story.box)[tenant.fsid][1] == tenant.keys[story.old]
    assert story.pid("early") == pid
    assert tenant.writes(story.box, "early")
    tenant.start_guest(story.box, "late", story.old, tenant.fsid)
    assert tenant.writes(story.box, "late")


def test_a_rerun_lists_only_the_guest_with_the_old_key(story):
    before = ceph.snapshot(story.box)
    assert list(story.holders(story.tenant.files(story.old))) == ["early"]
    assert ceph.snapshot(story.box) == before


def test_a_pending_key_takes_over_in_a_real_run_and_not_in_check_mode(story):
    tenant, user = story.tenant, story.old
    old_key, before = tenant.keys[user], ceph.snapshot(story.box)
    (entry,) = json.loads(tenant.run(f"ceph auth get-or-create-pending client.{user} --format json"))
    tenant.keys[user] = entry["pending_key"]

    def key_in_force():
        return tenant.run(f"sh -c 'sleep 12; ceph auth get-key client.{user}'")  # Monitors commit it every 5 s.

    assert story.rotate(tenant.files(user), "--check").changed == {story.box.name: 2}
    assert (key_in_force(), ceph.snapshot(story.box)) == (old_key, before)
    assert list(story.holders(tenant.files(user))) == ["early", "late"]
    assert key_in_force() == entry["pending_key"]


def test_a_new_user_replaces_the_old_one(story):
    tenant, box, new = story.tenant, story.box, story.tenant.user("nova2")
    new_uuid = str(uuid.uuid5(uuid.UUID(tenant.fsid), f"client.{new}"))
    both = {
        "primary_user": new,
        "secret_uuids": {"ceph": {story.old: tenant.fsid, new: new_uuid}},
        "retiring_users": [story.old],
    }
    ceph.virsh(box, "destroy", "late")
    ceph.define_guest(box, "legacy", ceph.rbd_disk(story.old, f"uuid='{ceph.OTHER_FSID}'"))
    ceph.define_guest(box, "unrelated", ceph.rbd_disk("other", f"uuid='{ceph.OTHER_FSID}'"))
    assert story.holders(tenant.files(story.old, new), **both) == {
        "early": "running as a retiring user",
        "late": "defined with a retiring user",
        "legacy": f"logs in with the secret {ceph.OTHER_FSID}, which the role does not manage",
    }
    assert tenant.writes(box, "early")
    tenant.start_guest(box, "moved", new, new_uuid)

    ceph.virsh(box, "destroy", "early")
    for guest in ("early", "late", "legacy"):
        ceph.virsh(box, "undefine", guest)
    assert story.holders(tenant.files(new), secret_uuids={"ceph": {new: new_uuid}}).startswith("No guest")
    tenant.run(f"ceph auth rm client.{story.old}")
    assert list(ceph.secrets(box)) == [new_uuid]
    assert tenant.writes(box, "moved")
