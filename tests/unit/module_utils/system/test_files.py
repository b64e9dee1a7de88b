import dataclasses
import json
import os
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import atomic
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out, result_of
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._system import files

ME = {"owner": str(os.getuid()), "group": str(os.getgid())}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def etc(tmp_path):
    (tmp_path / "etc").mkdir()
    return tmp_path / "etc"


def file(name, content, **more):
    return files.File(f"/etc/{name}", content, notify=(name,), **ME, **more)


def sync(host, *wanted, validate=None):
    return result_of(carry_out(host, files.plan(host, "test", wanted, validate=validate)))


def store_manifest(host, text):
    (host.records.directory / "manifests").mkdir(parents=True)
    (host.records.directory / "manifests/test.json").write_text(text)


def test_check_apply_rerun_drift_and_prune(host, etc):
    a, b = file("a", "one\n"), file("b", "two\n", mode="0600")
    checked = sync(Host(host.root, check_mode=True), a, b)
    assert list(host.root.rglob("*")) == [etc]
    assert sync(host, a, b) == checked
    assert (etc / "b").stat().st_mode & 0o777 == 0o600
    assert host.records.pending() == {"a", "b"}

    host.records.clear_pending("a", "b")
    assert not list(files.plan(host, "test", [a, b]))

    (etc / "a").chmod(0o666)
    assert sync(host, a, b)["changes"][0].startswith("/etc/a (0666 ")
    assert host.records.pending() == {"a"}

    (etc / "theirs").write_text("kept")
    assert sync(host, a)["changes"] == ["/etc/b should not be there"]
    assert host.records.pending() == {"a", "b"}
    assert sorted(os.listdir(etc)) == ["a", "theirs"]


@pytest.mark.parametrize("fault", ["staged", "no longer secret", "not in the manifest"])
def test_records_that_are_out_of_date_are_put_right_with_no_change(host, etc, fault):
    sync(host, wanted := file("a", "text", secret=True))
    if fault == "staged":
        atomic.staged_name(etc / "a").write_text("half")
    elif fault == "no longer secret":
        wanted = dataclasses.replace(wanted, secret=False)
    else:
        host.records.remove("manifests/test")
    assert [change.changed for change in carry_out(host, files.plan(host, "test", [wanted]))] == [False]
    assert os.listdir(etc) == ["a"]
    assert files.manifest(host, "test") == {"/etc/a": {"secret": wanted.secret, "notify": ["a"]}}


def test_a_refused_batch_leaves_nothing(host, etc):
    def refuse(staged):
        assert [path.read_text() for path in staged.values()] == ["new"]
        raise OperatorError("refused")

    sync(host, file("a", "old"))
    host.records.clear_pending("a")
    with pytest.raises(OperatorError, match="refused"):
        sync(host, file("a", "new"), validate=refuse)
    assert [(path.name, path.read_text()) for path in etc.iterdir()] == [("a", "old")]
    assert not host.records.pending()


@pytest.mark.parametrize("survived", range(6))
def test_a_death_at_any_rename_loses_no_restart_and_no_file(host, etc, monkeypatch, survived):
    renames, replace = iter(range(survived)), Path.replace

    def mortal(self, target):
        if next(renames, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", mortal)
        try:
            sync(host, file("a", "1"), file("b", "2"))
        except KeyboardInterrupt:
            assert {name for name in "ab" if (etc / name).exists()} <= host.records.pending()
    sync(host, file("b", "2"))
    assert "b" in host.records.pending()
    assert sorted(os.listdir(etc)) == ["b"]


def test_the_first_version_of_a_foreign_file_is_kept(host, etc):
    (etc / "a").write_text("by hand")
    sync(host, file("a", "ours"))
    sync(host, file("a", "ours again"))
    backup = host.records.directory / "backups/etc/a"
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
def test_a_diff_hides_credentials_in_the_file_that_it_replaces(host, etc, line):
    (etc / "a").write_text(f"{line}\nlevel = 1\n")
    diff = sync(host, file("a", "level = 2\n"))["diff"]["prepared"]
    assert "hunter2" not in diff
    assert "-level = 1\n+level = 2\n" in diff


@pytest.mark.parametrize("line", ["# was {}", "; the old key {}", "{}", "mon_host = a # {}"])
def test_a_diff_hides_a_key_that_has_no_name(host, etc, line):
    key = "AQDwU2VlAAAAABAAr7b3Yl0q9Zk1mXc4T8uLpg=="
    (etc / "a").write_text(line.format(key))
    diff = sync(host, file("a", "cert = /etc/pki/libvirt/private/servercert.pem\n"))["diff"]["prepared"]
    assert key[16:36] not in diff
    assert "+cert = /etc/pki/libvirt/private/servercert.pem" in diff


def test_a_secret_file_stays_hidden_when_written_and_when_pruned(host, etc):
    for result in (sync(host, file("a", "hunter2", secret=True)), sync(host)):
        assert "/etc/a" in result["diff"]["prepared"]
        assert "hunter2" not in json.dumps(result)


def test_a_directory_in_a_files_place_is_named(host, etc):
    (etc / "a").mkdir(parents=True)
    with pytest.raises(OperatorError, match="a is a directory"):
        sync(host, file("a", "text"))


def test_a_manifest_of_format_1_opens(host, etc):
    (etc / "a").write_text("ours")
    stored = {"format": 1, "record": {"/etc/a": {"secret": False, "notify": ["virtqemud"]}}}
    store_manifest(host, json.dumps(stored))
    sync(host)
    assert host.records.pending() == {"virtqemud"}
    assert not (etc / "a").exists()


@pytest.mark.parametrize(("text", "message"), [("{", "is damaged"), ('{"format": 2, "record": {}}', "newer")])
def test_a_manifest_that_cannot_be_read_stops_the_batch(host, etc, text, message):
    store_manifest(host, text)
    with pytest.raises(OperatorError, match=message):
        sync(host, file("a", "text"))
    assert not os.listdir(etc)
