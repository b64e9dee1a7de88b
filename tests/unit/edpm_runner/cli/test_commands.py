"""Bad input that the command refuses, and the keys of its report."""

import codecs
import dataclasses
import json
import re
import subprocess
import sys

import pytest

from edpm_runner import AnsibleOptions, HostReport, Report, Request, Runner, RunnerError, cli
from edpm_runner.execution.executor import error_text
from tests.support.runner import CHECKOUT

TOO_LONG = "x" * 300


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDPM_RUNNER_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.delenv("ANSIBLE_CONFIG", raising=False)

    def call(*words):
        assert cli.main([*words, "--json"]) == 2
        shown = json.loads(capsys.readouterr().out)
        error = shown.pop("error")
        empty = {"run_id": None, "playbook": "", "hosts": {}, "warnings": [], "summary": []}
        assert shown == {**empty, "ok": False, "check": False}
        return error

    return call


@pytest.mark.parametrize("limit", ["", " , ", ":", " : ", "@empty", "@empty,", "@empty:@blank"])
def test_a_limit_that_names_nothing_never_means_all_hosts(refusal, tmp_path, limit):
    (tmp_path / "empty").touch()
    (tmp_path / "blank").write_text("\r\n")
    assert "--limit is empty" in refusal("plan", "--limit", limit)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("plan", TOO_LONG), "Cannot read the playbook"),
        (("plan", "--state-dir", TOO_LONG), "Cannot use the state directory"),
        (("plan", "--state-dir", "~no-such-user/state"), "home directory"),
        (("job", TOO_LONG, "--termination-log", "log"), "too long"),
    ],
)
def test_a_path_that_cannot_be_used_is_named(refusal, words, message):
    assert message in refusal(*words)


def test_an_empty_state_dir_is_not_the_working_directory(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        cli.main(["status", "--state-dir", ""])
    assert "name is empty" in capsys.readouterr().err


def test_a_working_directory_that_is_gone(refusal, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert "Cannot work in the working directory" in refusal("plan")
    assert "working directory is gone" in refusal("status", "--state-dir", "state")
    with pytest.raises(RunnerError, match="gone: No such file"):
        Runner().plan(Request(ansible=AnsibleOptions(directory=gone)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (codecs.BOM_UTF8 + b"[defaults]\n", "byte order mark"),
        ("[defaults]\n".encode("utf-16"), "not UTF-8"),
        ("[defaults]\n# café\n".encode("latin-1"), "not UTF-8"),
        (b"forks = 5\n", "cannot be parsed"),
    ],
)
def test_what_is_wrong_with_ansible_cfg_is_named(refusal, tmp_path, content, message):
    (tmp_path / "ansible.cfg").write_bytes(content)
    assert message in refusal("plan")


def test_logs_before_any_run(refusal):
    assert "There are no runs" in refusal("logs")


def test_ansibles_errors_get_the_hint_that_they_lack(tmp_path):
    failed = "[ERROR]: Completely failed to parse inventory source"
    assert error_text([f"{failed} {tmp_path}/slip"]).endswith(f"\n{tmp_path}/slip does not exist.")
    assert "does not exist" not in error_text([f"{failed} {tmp_path}"])
    assert "--ask-vault-pass" in error_text(["[ERROR]: Attempting to decrypt but no vault secrets found."])
    wrong = error_text(["[ERROR]: Decryption failed (no vault secrets were found that could decrypt)."])
    assert "password that was given is wrong" in wrong
    assert "--ask-vault-pass" not in wrong


def test_ctrl_c_while_the_command_loads_prints_no_traceback():
    code = """
import signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "yaml" and signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
from edpm_runner.cli import main
sys.exit(main(["--version"]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "")


def test_the_manuals_report_has_the_real_keys():
    shown = json.loads(re.search(r"```json\n(.*?)```", (CHECKOUT / "docs/runner.md").read_text(), re.DOTALL)[1])
    assert set(shown) == {field.name for field in dataclasses.fields(Report)}
    assert set(shown["hosts"]["compute-2"]) == {field.name for field in dataclasses.fields(HostReport)}
