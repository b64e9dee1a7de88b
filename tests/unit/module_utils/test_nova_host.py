"""The parts of nova-compute's deployment that need only files."""

import os
import runpy

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import identity as _nova_identity
from ansible_collections.edpm.compute.plugins.module_utils._nova import ownership as _nova_ownership
from ansible_collections.edpm.compute.plugins.module_utils._nova.identity import Identity
from ansible_collections.edpm.compute.plugins.module_utils._nova.unit import excerpt
from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini as _nova_ini
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.spec import ROLES_DIR
from hypothesis import given, settings
from hypothesis import strategies as st

ONE, OTHER = "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91", "b3a1d6c4-77e0-4c19-8f25-90ad41e7c3f8"
permitted = runpy.run_path(str(ROLES_DIR / "edpm_nova/files/migration_command.py"))["permitted"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from("$\\{}a_ \t\"'#;=[]é\u2028")))
def test_any_line_of_text_comes_back_from_a_file(text):
    (read,) = _nova_ini.parse(_nova_ini.render([("a", "b", _nova_ini.escape(text))]), "test")
    assert (_nova_ini.unescape(read.written), _nova_ini.references(read.written)) == (text, [])


def test_a_diff_names_the_options_that_changed_and_hides_secrets():
    old = "[a]\nsame = 1\ngone = 2\npassword = old\n[b]\nstore = redis://u:old@h\n"
    new = "[a]\nsame = 1\npassword = new\n[b]\ndebug = true\n"
    assert sorted(_nova_ini.describe(old, new).splitlines()) == [
        "+[a] password = (hidden)",
        "+[b] debug = true",
        "-[a] gone = 2",
        "-[a] password = (hidden)",
        "-[b] store = (hidden)",
    ]


@pytest.mark.parametrize("command", ["touch", "rm", "rm -rf", "mkdir -p", "scp -r -t", "scp -r -d -f"])
def test_the_migration_key_works_only_inside_the_instances_folder(tmp_path, command):
    folder = tmp_path / "instances"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    assert permitted(f"{command} {folder}/a/disk", str(folder)) == [*command.split(), "--", f"{folder}/a/disk"]
    for tail in ("", "/", "/../a", "-other/a", "/link/a", "/a b", "/a;b", "/a\n", "/*"):
        assert permitted(f"{command} {folder}{tail}", str(folder)) is None


@pytest.mark.parametrize("command", ["", "id", "internal-sftp", "cat /i/a", "scp -S x -t /i/a", "scp /i/a"])
def test_the_migration_key_runs_no_other_command(command):
    assert permitted(command, "/i") is None


def test_the_state_folder_changes_hands_but_guests_disks_do_not(tmp_path):
    state, outside = tmp_path / "nova", tmp_path / "outside"
    (state / "instances/a").mkdir(parents=True)
    owners = {"compute_id": 100, "instances/a/disk.info": 100, "instances/a/disk": 107, "instances/a/console.log": 0}
    for name in (*owners, outside):
        (state / name).touch()
    (state / "link").symlink_to(outside)
    for name, uid in {**owners, "": 100, "instances": 100, "instances/a": 100, "link": 100, outside: 100}.items():
        os.lchown(state / name, uid, uid)
    _nova_ownership.hand_over(state, 200, 201)
    found = {str(path.relative_to(tmp_path)): path.lstat().st_uid for path in tmp_path.rglob("*")}
    assert {name: uid for name, uid in found.items() if uid != 200} == {
        "nova/instances/a/disk": 107,
        "nova/instances/a/console.log": 0,
        "outside": 100,
    }


def test_a_shared_folder_with_a_space_in_its_name_keeps_its_owner(tmp_path, monkeypatch):
    state = tmp_path / "nova state"
    shared = state / "instances"
    (shared / "a").mkdir(parents=True)
    for path in (state, shared, shared / "a"):
        os.chown(path, 100, 100)
    mounts, place = tmp_path / "mounts", str(shared).replace(" ", "\\040")
    mounts.write_text(f"/dev/vda1 / ext4 rw 0 0\nfiler:/nova {place} nfs4 rw 0 0\n")
    monkeypatch.setattr(_nova_ownership, "_MOUNTS", mounts)
    with pytest.raises(OperatorError, match="on a network file system"):
        _nova_ownership.check_hand_over(state, shared, 200)
    _nova_ownership.hand_over(state, 200, 200)
    assert [path.stat().st_uid for path in (state, shared, shared / "a")] == [200, 100, 100]


@pytest.fixture
def known(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "records")
    monkeypatch.setattr(_nova_identity, "BESIDE_CONFIG", tmp_path / "beside")
    identity = Identity("a.example.com", tmp_path, None)
    identity.file.write_text(ONE.upper() + "\r\n")
    identity.remember()
    identity.check()
    return identity


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda known, _: known.file.unlink(), "is missing"),
        (lambda known, _: known.file.write_text(OTHER), f"holds {OTHER}"),
        (lambda known, _: known.file.write_text(""), "holds no UUID"),
        (lambda known, _: _nova_identity.BESIDE_CONFIG.write_text(OTHER), "differ"),
        (lambda _, patch: patch.setattr("socket.gethostname", lambda: "renamed"), "is now renamed"),
    ],
)
def test_a_changed_identity_stops_the_run(known, monkeypatch, mishap, message):
    mishap(known, monkeypatch)
    with pytest.raises(OperatorError, match=message):
        known.check()


def test_other_variables_do_not_make_another_host(known, tmp_path):
    others = {
        "not b.example.com": Identity("b.example.com", tmp_path, None),
        "correct edpm_nova_state_path": Identity(known.host, tmp_path / "moved", None),
        f"edpm_nova_compute_id is {OTHER}": Identity(known.host, tmp_path, OTHER),
    }
    for message, identity in others.items():
        with pytest.raises(OperatorError, match=message):
            identity.check()


def test_a_lost_compute_id_can_be_given_back(known, tmp_path):
    known.file.unlink()
    pinned = Identity(known.host, tmp_path, ONE)
    pinned.check()
    pinned.write_pinned()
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
