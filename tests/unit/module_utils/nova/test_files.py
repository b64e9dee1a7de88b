"""The parts of nova-compute's deployment that need only files."""

import os
import runpy
from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._nova import ownership
from ansible_collections.edpm.compute.plugins.module_utils._nova.identity import Identity
from ansible_collections.edpm.compute.plugins.module_utils._nova.log import excerpt
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import ExpectedService
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.spec import ROLES_DIR

ONE, OTHER = "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91", "b3a1d6c4-77e0-4c19-8f25-90ad41e7c3f8"
permitted = runpy.run_path(str(ROLES_DIR / "edpm_nova/files/migration_command.py"))["permitted"]


@pytest.mark.parametrize("command", ["touch", "rm", "rm -rf", "mkdir -p", "scp -r -t", "scp -r -d -f"])
def test_the_migration_key_works_only_inside_the_instances_directory(tmp_path, command):
    directory = tmp_path / "instances"
    directory.mkdir()
    (directory / "link").symlink_to(tmp_path)
    assert permitted(f"{command} {directory}/a/disk", str(directory)) == [*command.split(), "--", f"{directory}/a/disk"]
    for tail in ("", "/", "/../a", "-other/a", "/link/a", "/a b", "/a;b", "/a\n", "/*"):
        assert permitted(f"{command} {directory}{tail}", str(directory)) is None


@pytest.mark.parametrize("command", ["", "id", "internal-sftp", "cat /i/a", "scp -S x -t /i/a", "scp /i/a"])
def test_the_migration_key_runs_no_other_command(command):
    assert permitted(command, "/i") is None


def test_the_state_directory_changes_hands_but_guests_disks_do_not(tmp_path):
    state, outside = tmp_path / "nova", tmp_path / "outside"
    (state / "instances/a").mkdir(parents=True)
    owners = {"compute_id": 100, "instances/a/disk.info": 100, "instances/a/disk": 107, "instances/a/console.log": 0}
    for name in (*owners, outside):
        (state / name).touch()
    (state / "link").symlink_to(outside)
    for name, uid in {**owners, "": 100, "instances": 100, "instances/a": 100, "link": 100, outside: 100}.items():
        os.lchown(state / name, uid, uid)
    ownership.hand_over(Host(tmp_path), "/nova", 200, 201)
    found = {str(path.relative_to(tmp_path)): path.lstat().st_uid for path in tmp_path.rglob("*")}
    assert {name: uid for name, uid in found.items() if uid != 200} == {
        "nova/instances/a/disk": 107,
        "nova/instances/a/console.log": 0,
        "outside": 100,
    }


def test_a_shared_directory_with_a_space_in_its_name_keeps_its_owner(tmp_path):
    state = tmp_path / "nova state"
    shared = state / "instances"
    (shared / "a").mkdir(parents=True)
    for path in (state, shared, shared / "a"):
        os.chown(path, 100, 100)
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/mounts").write_text(
        "/dev/vda1 / ext4 rw 0 0\nfiler:/nova /nova\\040state/instances nfs4 rw 0 0\n"
    )
    (conflict,) = ownership.conflicts(Host(tmp_path), "/nova state", "/nova state/instances", 200)
    assert "on a network file system" in conflict
    ownership.hand_over(Host(tmp_path), "/nova state", 200, 200)
    assert [path.stat().st_uid for path in (state, shared, shared / "a")] == [200, 100, 100]


def test_instances_outside_the_state_directory_cannot_change_hands(tmp_path):
    for name in ("nova", "outside"):
        (tmp_path / name).mkdir()
        os.chown(tmp_path / name, 100, 100)
    assert list(ownership.conflicts(Host(tmp_path), "/nova", "/outside", 100)) == []
    assert "outside the state directory" in next(ownership.conflicts(Host(tmp_path), "/nova", "/outside", 200))


@pytest.fixture
def known(tmp_path):
    identity = Identity(Host(tmp_path), ExpectedService("a.example.com"), "/state")
    for directory in ("state", "etc/nova"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "state/compute_id").write_text(ONE.upper() + "\r\n")
    identity.remember()
    identity.check()
    return identity


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda root, _: (root / "state/compute_id").unlink(), "is missing"),
        (lambda root, _: (root / "state/compute_id").write_text(OTHER), f"holds {OTHER}"),
        (lambda root, _: (root / "state/compute_id").write_text(""), "holds no UUID"),
        (lambda root, _: (root / "etc/nova/compute_id").write_text(OTHER), "differ"),
        (lambda _, patch: patch.setattr("socket.gethostname", lambda: "renamed"), "is now renamed"),
    ],
)
def test_a_changed_identity_stops_the_run(known, monkeypatch, mishap, message):
    mishap(known.host.root, monkeypatch)
    with pytest.raises(OperatorError, match=message):
        known.check()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"wanted": ExpectedService("b.example.com")}, "not b.example.com"),
        ({"state_path": "/moved"}, "correct edpm_nova_state_path"),
        ({"wanted": ExpectedService("a.example.com", compute_id=OTHER)}, f"edpm_nova_compute_id is {OTHER}"),
    ],
)
def test_other_variables_do_not_make_another_host(known, other, message):
    with pytest.raises(OperatorError, match=message):
        replace(known, **other).check()


def test_a_lost_compute_id_can_be_given_back(known):
    known.host.path(known.file).unlink()
    given = replace(known, wanted=ExpectedService("a.example.com", compute_id=ONE))
    given.check()
    given.write_file()
    assert known.compute_id() == ONE


def test_the_log_excerpt_has_each_error_once_with_no_traceback_or_password():
    stamp = "2026-01-01 10:00:00.000 42"
    log = f"""{stamp} INFO nova.service [-] Starting
{stamp} ERROR oslo.messaging [None req-1 - - - - - -] rabbit://u:hush@mq refused, again in 1 s
{stamp} ERROR oslo.messaging [None req-2 - - - - - -] rabbit://u:hush@mq refused, again in 3 s
{stamp} ERROR nova Traceback (most recent call last):
{stamp} ERROR nova   File "a.py", line 1
{stamp} ERROR nova amqp.AccessRefused: (403)
"""
    assert excerpt(log).splitlines() == [
        "  ERROR oslo.messaging rabbit://***@mq refused, again in 3 s",
        "  ERROR nova amqp.AccessRefused: (403)",
    ]
    assert excerpt(f"{stamp} INFO nova.service [-] Starting\n") == "  INFO nova.service Starting"
