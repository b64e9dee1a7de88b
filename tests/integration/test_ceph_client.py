"""The role edpm_ceph_client with real libvirt, QEMU and Ceph. One story on one host."""

import os
import subprocess
import uuid

import pytest

from tests.lab.settings import CHECKOUT
from tests.support import ceph, ceph_leaks
from tests.support.ceph_cluster import Tenant

AZ2_USERS = ("cinder", "openstack", "rgw.az2.gateway")


class Story:
    """The cluster `ceph` is the lab's. `az2` is on paper only, and its files are as untidy as people's are."""

    def __init__(self, lab, folder):
        self.lab, self.box, self.tenant = lab, lab.box(), Tenant(control := lab.control())
        self.extra = self.tenant.user("backup")
        shared = {path.name: path.read_text() for path in control.ceph_files.iterdir()}
        untidy = "\ufeff; az2\r\n" + ceph.keyring("admin", *AZ2_USERS).replace("\n", "\r\n").rstrip()
        az2_conf = f"{ceph.conf(ceph.FSID.upper())}[client.admin]\nkey = {ceph.key('admin')}"
        files = {**shared, **self.tenant.files(self.extra), "az2.conf": az2_conf, "az2.keyring": untidy, "rbdmap": "#"}
        self.folder = ceph.write(folder / "ceph files", files)
        self.keys = {
            **{f"az2.client.{user}": ceph.key(user) for user in AZ2_USERS},
            **{f"ceph.client.{user}": self.key_of(user) for user in ("cinder", "openstack", self.extra)},
        }
        self.admin_keys = [ceph.key("admin"), self.key_of("admin")]
        self.all_keys = [*self.keys.values(), *self.admin_keys]
        variables = {"edpm_ceph_client_files_source": str(self.folder), "edpm_ceph_client_probe_timeout": 2}
        self.inventory = lab.inventory([self.box], variables=variables)

    def key_of(self, user):
        return self.tenant.run(f"ceph auth get-key client.{user}")

    def uuid(self, name):
        cluster, _, user = name.partition(".client.")
        fsid = self.tenant.fsid if cluster == "ceph" else ceph.FSID
        return fsid if user == "openstack" else str(uuid.uuid5(uuid.UUID(fsid), f"client.{user}"))

    def run(self, *flags, fails=False, **variables):
        """Every run, good or failed, is searched for every key."""
        variables = {f"edpm_ceph_client_{name}": value for name, value in variables.items()}
        with ceph_leaks.command_lines(self.box) as seen:
            result = self.lab.playbook(
                "edpm.compute.ceph_client", self.inventory, "-vvv", "--diff", *flags, variables=variables, check=False
            )
        assert bool(result.returncode) == fails, result.stdout[-6000:]
        assert "virtqemud" in seen[0]
        assert not any(ceph.shows(result.stdout + seen[0], key) for key in self.all_keys)
        assert ceph_leaks.files_with(self.box, self.all_keys) == []
        return result

    def refused(self, **variables):
        before = ceph.snapshot(self.box)
        output = self.run(fails=True, **variables).stdout
        assert ceph.snapshot(self.box) == before
        return output[output.rindex("fatal:") :]


@pytest.fixture(scope="module")
def story(lab, tmp_path_factory):
    story = Story(lab, tmp_path_factory.mktemp("ceph"))
    yield story
    story.tenant.close(story.box)


def test_check_mode_changes_nothing(story):
    before = ceph.snapshot(story.box)
    assert story.run("--check").changed == {story.box.name: 2}
    assert ceph.snapshot(story.box) == before


def test_every_user_but_admin_gets_a_secret_with_its_key(story):
    output = " ".join(story.run().stdout.split())
    assert ceph.secrets(story.box) == {story.uuid(name): (f"{name} secret", key) for name, key in story.keys.items()}
    assert f'"ceph openstack {story.tenant.fsid} primary"' in output
    assert f'"az2 cinder {story.uuid("az2.client.cinder")}"' in output
    assert ceph_leaks.files_with(story.box, story.admin_keys, test="") == []

    keyrings = sorted(f"/etc/ceph/{name}.keyring" for name in story.keys)
    assert ceph_leaks.files_with(story.box, story.all_keys, test="-perm 0640 -user root -group ceph") == keyrings
    assert story.box.sh("timeout 120 ceph --id cinder fsid") == story.tenant.fsid


def test_guests_attach_real_disks_as_two_users(story):
    for guest, user in (("first", "openstack"), ("second", story.extra)):
        story.tenant.start_guest(story.box, guest, user, story.uuid(f"ceph.client.{user}"))
        assert story.tenant.writes(story.box, guest)


def test_a_rerun_writes_nothing_in_two_modules(story):
    before = ceph.snapshot(story.box)
    result = story.run()
    assert result.changed == {story.box.name: 0}
    assert result.stdout.count("Using module file") == 2
    assert ceph.snapshot(story.box) == before


def test_the_example_in_the_roles_readme(story, tmp_path):
    example = (CHECKOUT / "roles/edpm_ceph_client/README.md").read_text().split("```")[1].removeprefix("yaml")
    (tmp_path / "site.yml").write_text(example.replace("/srv/cloud/ceph", str(story.folder)))
    result = story.lab.playbook(tmp_path / "site.yml", story.lab.inventory([story.box]))
    assert result.changed == {story.box.name: 0}
    assert story.tenant.fsid in result.stdout


def test_a_damaged_key_stops_the_run_before_any_connection(story):
    text = f"# new\n[client.nova]\nkey = {story.keys['ceph.client.cinder'][:-3]}\n"
    path = ceph.write(story.folder, {"ceph.client.nova.keyring": text}) / "ceph.client.nova.keyring"
    output = story.run(fails=True).stdout
    path.unlink()
    assert f"{path}, line 3" in output
    assert "SSH: EXEC" not in output


def test_a_key_that_the_cluster_refuses_replaces_none(story):
    path = story.folder / f"ceph.client.{story.extra}.keyring"
    good = path.read_text()
    path.write_text(ceph.keyring(story.extra))
    story.all_keys.append(ceph.key(story.extra))
    assert f"ceph.client.{story.extra}: the cluster refused the key" in story.refused(probe_timeout=120)
    path.write_text(good)


def test_the_fsid_does_not_change_hands(story):
    message = story.refused(primary_user="cinder")
    assert "belongs to client.openstack, but it would go to client.cinder" in message
    assert "edpm_ceph_client_primary_user: {az2: openstack}" in message


def test_a_keyring_that_vanishes_takes_no_secret_from_a_guest(story):
    (story.folder / f"ceph.client.{story.extra}.keyring").unlink()
    message = story.refused()
    assert "is used by second" in message
    assert "edpm_ceph_client_force_purge" in message


def test_a_user_that_no_guest_needs_is_removed_and_a_foreign_secret_stays(story):
    ceph.virsh(story.box, "destroy", "second")
    ceph.virsh(story.box, "undefine", "second")
    ceph.define_secret(story.box, ceph.OTHER_FSID, "client.other secret")
    before = ceph.secrets(story.box)
    story.run()
    del before[story.uuid(f"ceph.client.{story.extra}")]
    assert ceph.secrets(story.box) == before
    assert story.extra not in story.box.sh("ls /etc/ceph")
    assert story.tenant.writes(story.box, "first")


def test_a_secret_made_by_hand_is_taken_over_under_its_own_name(story):
    silent = f"[global]\nfsid = {ceph.OTHER_FSID}\nmon_host = {story.box.address}\n"
    ceph.write(story.folder, {"az3.conf": silent, "az3.client.other.keyring": ceph.keyring("other")})
    story.all_keys.append(ceph.key("other"))
    assert "A key is replaced without proof" in story.run().stdout
    assert ceph.secrets(story.box)[ceph.OTHER_FSID] == ("client.other secret", ceph.key("other"))


def test_no_key_reaches_the_runners_artifacts(story, tmp_path):
    def run():
        command = ["edpm-runner", "run", "ceph_client", "-i", story.inventory, "--diff", "--force"]
        settings = {"EDPM_RUNNER_STATE_DIR": str(tmp_path), "ANSIBLE_VERBOSITY": "3"}
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)

    story.all_keys.append(ceph.key("replaced"))
    ceph.write(story.folder, {"az3.client.other.keyring": f"[client.other]\nkey = {ceph.key('replaced')}\n"})
    good = run()
    ceph.define_guest(story.box, "third", ceph.rbd_disk("cinder", f"uuid='{story.uuid('ceph.client.cinder')}'"))
    (story.folder / "ceph.client.cinder.keyring").rename(story.folder / "aside")
    failed = run()
    (story.folder / "aside").rename(story.folder / "ceph.client.cinder.keyring")

    assert (good.returncode, failed.returncode) == (0, 1), (good, failed)
    kept = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    assert "client.other secret" in kept
    assert "is used by third" in kept
    shown = kept + good.stdout + good.stderr + failed.stdout + failed.stderr
    assert not any(ceph.shows(shown, key) for key in story.all_keys)


def test_ceph_is_taken_off_a_host_only_when_asked(story):
    assert "is used by first" in story.refused(files_source="")
    story.run(files_source="", force_purge=True)
    assert list(ceph.secrets(story.box)) == [ceph.OTHER_FSID]
    assert story.box.sh("find /etc/ceph -name '*.keyring' -o -name '*.conf'") == ""
