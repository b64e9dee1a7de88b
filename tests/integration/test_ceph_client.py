"""The role edpm_ceph_client with real libvirt, QEMU and Ceph."""

import os
import subprocess
import uuid

import pytest

from tests.lab.settings import CHECKOUT
from tests.support import ceph, ceph_leaks
from tests.support.ceph_cluster import Client

AZ2_USERS = ("cinder", "openstack", "rgw.az2.gateway")


@pytest.fixture
def client(lab, fresh_box, tmp_path):
    client = Client(lab, fresh_box, tmp_path / "ceph files")
    yield client
    client.close(fresh_box)


def uuid_of(fsid, user):
    return fsid if user == "openstack" else str(uuid.uuid5(uuid.UUID(fsid), f"client.{user}"))


def lab_files(client, *users):
    return {path.name: path.read_text() for path in client.control.ceph_files.iterdir()} | client.files(*users)


def test_two_clusters_are_previewed_deployed_used_and_left_alone(client, tmp_path):
    """The cluster `ceph` is the lab's. `az2` is on paper only, and its files are as messy as people's are."""
    box, extra = client.box, client.user("backup")
    files = {
        **lab_files(client, extra),
        "az2.conf": f"{ceph.conf(ceph.FSID.upper())}[client.admin]\nkey = {ceph.key('admin')}",
        "az2.keyring": "\ufeff; az2\r\n" + ceph.keyring("admin", *AZ2_USERS).replace("\n", "\r\n").rstrip(),
        "rbdmap": "#",
    }
    users = {("az2", ceph.FSID, user): ceph.key(user) for user in AZ2_USERS}
    for user in ("cinder", "openstack", extra):
        users["ceph", client.fsid, user] = client.run(f"ceph auth get-key client.{user}")

    before, on_paper = ceph.snapshot(box), {"require_monitors": False}
    preview = client.play(files, "--check", **on_paper)
    assert preview.changed == {box.name: 1}
    assert f"define the libvirt secret {client.fsid}" in preview.stdout
    assert "+++ /etc/ceph/az2.conf" in preview.stdout
    assert ceph.snapshot(box) == before

    with ceph_leaks.command_lines(box) as seen:
        output = " ".join(client.play(files, **on_paper).stdout.split())
    assert "virtqemud" in seen[0]
    assert not client.shows_a_key(seen[0])
    assert ceph.secrets(box) == {
        uuid_of(fsid, user): (f"{cluster}.client.{user} secret", key) for (cluster, fsid, user), key in users.items()
    }
    assert f"ceph openstack {client.fsid} primary" in output
    assert f"az2 cinder {uuid_of(ceph.FSID, 'cinder')}" in output
    assert ceph_leaks.files_with(box, [ceph.key("admin"), client.run("ceph auth get-key client.admin")], test="") == []
    keyrings = sorted(f"/etc/ceph/{cluster}.client.{user}.keyring" for cluster, _, user in users)
    assert ceph_leaks.files_with(box, client.given_keys, test="-perm 0640 -user root -group ceph") == keyrings
    assert box.sh("timeout 120 ceph --id cinder fsid") == client.fsid

    for guest, user in (("first", "openstack"), ("second", extra)):
        client.start_guest(box, guest, user, uuid_of(client.fsid, user))
        assert client.writes(box, guest)

    before, rerun = ceph.snapshot(box), client.play(files)
    assert (rerun.changed, rerun.stdout.count("Using module file")) == ({box.name: 0}, 2)

    example = (CHECKOUT / "roles/edpm_ceph_client/README.md").read_text().split("```")[1].removeprefix("yaml")
    (tmp_path / "site.yml").write_text(example.replace("/srv/cloud/ceph", str(client.directory)))
    alone = client.lab.playbook(tmp_path / "site.yml", client.lab.inventory([box]))
    assert alone.changed == {box.name: 0}
    assert client.fsid in alone.stdout
    assert ceph.snapshot(box) == before


def test_a_damaged_key_stops_the_run_before_any_connection(client):
    files = {"ceph.conf": ceph.conf(), "ceph.keyring": f"# new\n[client.nova]\nkey = {ceph.key('nova')[:-3]}\n"}
    output = client.play(files, fails=True).stdout
    assert f"{client.directory}/ceph.keyring, line 3" in output
    assert "SSH: EXEC" not in output


def test_nothing_that_works_is_replaced_by_what_does_not(client):
    user = client.user("nova")
    files = lab_files(client, user)
    client.play(files)

    wrong_key = {f"ceph.client.{user}.keyring": ceph.keyring(user)}
    assert f"ceph.client.{user}: the cluster refused the key" in client.refusal(files | wrong_key)

    wrong_monitor = {"ceph.conf": client.conf.replace(client.control.address, client.box.address)}
    assert "would cut this host off" in client.refusal(files | wrong_monitor, probe_timeout=5)

    message = client.refusal(files, primary_user="cinder")
    assert "belongs to client.openstack, but it would go to client.cinder" in message
    assert "edpm_ceph_client_primary_user: {ceph: openstack}" in message


def test_a_first_deployment_needs_monitors_that_answer(client):
    files = lab_files(client)
    for monitor, cause in ((client.box.address, "no monitor answered in 2 s"), ("mon.invalid", "could not connect")):
        wrong = {"ceph.conf": client.conf.replace(client.control.address, monitor)}
        message = client.refusal(files | wrong, probe_timeout=2)
        assert cause in message
        assert "edpm_ceph_client_require_monitors" in message


def test_before_libvirt_the_files_go_out_and_libvirt_starts_with_the_secrets(client):
    box, files = client.box, lab_files(client)
    stop = "kill $(cat /run/$daemon.pid); while test -e /run/$daemon.pid; do sleep 0.1; done"
    box.sh(f"for daemon in virtqemud virtsecretd; do {stop}; done; rm -rf /etc/libvirt/secrets", timeout=60)
    assert client.play(files, private_secrets=True).changed == {box.name: 1}
    assert client.play(files, private_secrets=True).changed == {box.name: 0}
    assert box.sh("timeout 120 ceph --id cinder fsid") == client.fsid

    box.sh("virtsecretd --daemon && virtqemud --daemon")
    assert ceph.secrets(box)[client.fsid] == ("ceph.client.openstack secret", None)
    client.start_guest(box, "guest", "openstack", client.fsid)
    assert client.writes(box, "guest")
    assert client.play(files, private_secrets=True).changed == {box.name: 0}


@pytest.mark.full
def test_a_secret_goes_only_if_it_is_ours_and_no_guest_needs_it(client):
    box, user = client.box, client.user("backup")
    client.play(lab_files(client, user))
    client.start_guest(box, "first", "openstack", client.fsid)
    ceph.define_guest(box, "second", ceph.rbd_disk(user, f"uuid='{uuid_of(client.fsid, user)}'"))
    ceph.define_secret(box, ceph.OTHER_FSID, "client.other secret")

    message = client.refusal(lab_files(client))
    assert "is used by second" in message
    assert "edpm_ceph_client_force_purge" in message

    ceph.virsh(box, "undefine", "second")
    client.play(lab_files(client))
    assert set(ceph.secrets(box)) == {client.fsid, uuid_of(client.fsid, "cinder"), ceph.OTHER_FSID}
    assert user not in box.sh("ls /etc/ceph")
    assert client.writes(box, "first")

    assert "is used by first" in client.refusal({}, files_source="")
    client.play({}, files_source="", force_purge=True)
    assert list(ceph.secrets(box)) == [ceph.OTHER_FSID]
    assert box.sh("find /etc/ceph -name '*.keyring' -o -name '*.conf'") == ""


@pytest.mark.full
def test_a_secret_made_by_hand_is_taken_over_and_no_key_reaches_the_runners_artifacts(client, tmp_path):
    def run(files, **variables):
        inventory = client.inventory(files, probe_timeout=2, require_monitors=False, **variables)
        command = ["edpm-runner", "run", "ceph_client", "-i", inventory, "--diff"]
        settings = {"EDPM_RUNNER_STATE_DIR": str(tmp_path / "state"), "ANSIBLE_VERBOSITY": "3"}
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)

    box = client.box
    ceph.define_secret(box, ceph.FSID, "client.openstack secret")
    silent = f"[global]\nfsid = {ceph.FSID}\nmon_host = {box.address}\n"
    good = run({"ceph.conf": silent, "ceph.keyring": ceph.keyring("cinder", "openstack")})
    assert ceph.secrets(box)[ceph.FSID] == ("client.openstack secret", ceph.key("openstack"))
    ceph.define_guest(box, "guest", ceph.rbd_disk("cinder", f"uuid='{uuid_of(ceph.FSID, 'cinder')}'"))
    failed = run({"ceph.conf": silent, "ceph.keyring": ceph.keyring("openstack")})

    assert (good.returncode, failed.returncode) == (0, 1), (good, failed)
    kept = "".join(path.read_text(errors="replace") for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert "A key is replaced without proof" in kept
    assert "client.openstack secret" in kept
    assert "is used by guest" in kept
    assert not client.shows_a_key(kept + good.stdout + good.stderr + failed.stdout + failed.stderr)
