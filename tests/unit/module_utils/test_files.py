import json
import os
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._system import files as _files

ME = {"owner": str(os.getuid()), "group": str(os.getgid())}


@pytest.fixture
def etc(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "state")
    return tmp_path / "etc"


def file(path, content, **more):
    return {"path": str(path), "content": content, "mode": "0644", "notify": [path.name], **ME, **more}


def sync(*files, folders=(), check_mode=False, validate=None):
    return _files.sync("test", {"files": files, "folders": folders}, check_mode=check_mode, validate=validate)


def test_check_apply_rerun_drift_and_prune(etc):
    a, b = file(etc / "a", "one\n"), file(etc / "b", "two\n", mode="0600")
    checked = sync(a, b, check_mode=True)
    assert not etc.exists()
    assert not _state.STATE_DIR.exists()
    assert sync(a, b) == checked
    assert (etc / "b").stat().st_mode & 0o777 == 0o600
    assert _state.owed() == {"a", "b"}

    _state.settle("a")
    _state.settle("b")
    assert sync(a, b) == {"changed": False, "paths": [], "owed": [], "diff": {"prepared": ""}}

    (etc / "a").chmod(0o666)
    assert sync(a, b)["owed"] == ["a"]

    (etc / "theirs").write_text("kept")
    assert sync(a)["owed"] == ["a", "b"]
    assert sorted(os.listdir(etc)) == ["a", "theirs"]


def test_a_refused_batch_leaves_nothing(etc):
    def refuse(staged):
        assert [path.read_text() for path in staged.values()] == ["new"]
        raise OperatorError("refused")

    sync(file(etc / "a", "old"))
    _state.settle("a")
    with pytest.raises(OperatorError, match="refused"):
        sync(file(etc / "a", "new"), validate=refuse)
    assert [(path.name, path.read_text()) for path in etc.iterdir()] == [("a", "old")]
    assert not _state.owed()


@pytest.mark.parametrize("survived", range(6))
def test_a_death_at_any_rename_loses_no_restart_and_no_file(etc, monkeypatch, survived):
    renames, replace = iter(range(survived)), Path.replace

    def mortal(self, target):
        if next(renames, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", mortal)
        (etc / "folder").mkdir(parents=True)
        try:
            sync(file(etc / "a", "1"), file(etc / "b", "2"))
        except KeyboardInterrupt:
            assert {name for name in "ab" if (etc / name).exists()} <= _state.owed()
    assert "b" in sync(file(etc / "b", "2"))["owed"]
    assert sorted(os.listdir(etc)) == ["b", "folder"]


def test_the_first_version_of_a_foreign_file_is_kept(etc):
    etc.mkdir()
    (etc / "a").write_text("by hand")
    sync(file(etc / "a", "ours"))
    sync(file(etc / "a", "ours again"))
    backup = Path(f"{_state.STATE_DIR}/backups{etc}/a")
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == ("by hand", 0o600)


@pytest.mark.parametrize(
    "line",
    [
        "password = hunter2",
        "\tkey = hunter2",
        "url = rabbit://me:hunter2@mq/",
        "vnc_password hunter2",
        "# token=hunter2",
    ],
)
def test_a_diff_hides_credentials_in_the_file_that_it_replaces(etc, line):
    etc.mkdir()
    (etc / "a").write_text(f"{line}\nlevel = 1\n")
    diff = sync(file(etc / "a", "level = 2\n"))["diff"]["prepared"]
    assert "hunter2" not in diff
    assert "-level = 1\n+level = 2\n" in diff


@pytest.mark.parametrize("line", ["# was {}", "; the old key {}", "{}", "mon_host = a # {}"])
def test_a_diff_hides_a_key_that_has_no_name(etc, line):
    key = "AQDwU2VlAAAAABAAr7b3Yl0q9Zk1mXc4T8uLpg=="
    etc.mkdir()
    (etc / "a").write_text(line.format(key))
    diff = sync(file(etc / "a", "cert = /etc/pki/libvirt/private/servercert.pem\n"))["diff"]["prepared"]
    assert key[16:36] not in diff
    assert "+cert = /etc/pki/libvirt/private/servercert.pem" in diff


def test_a_secret_file_stays_hidden_when_written_and_when_pruned(etc):
    for result in (sync(file(etc / "a", "hunter2", secret=True)), sync()):
        assert result["paths"] == [str(etc / "a")]
        assert "hunter2" not in json.dumps(result)


def test_a_folder_in_a_files_place_is_named(etc):
    (etc / "a").mkdir(parents=True)
    with pytest.raises(OperatorError, match="a is a folder"):
        sync(file(etc / "a", "text"))


def test_a_manifest_of_format_1_opens(etc):
    etc.mkdir()
    (etc / "a").write_text("ours")
    stored = {"format": 1, "record": {str(etc / "a"): {"secret": False, "notify": ["virtqemud"]}}}
    _state.write_private("manifests/test.json", json.dumps(stored).encode())
    assert sync()["owed"] == ["virtqemud"]
    assert not (etc / "a").exists()


@pytest.mark.parametrize(("text", "message"), [(b"{", "is damaged"), (b'{"format": 2, "record": {}}', "newer")])
def test_a_manifest_that_cannot_be_read_stops_the_batch(etc, text, message):
    _state.write_private("manifests/test.json", text)
    with pytest.raises(OperatorError, match=message):
        sync(file(etc / "a", "text"))
    assert not etc.exists()
