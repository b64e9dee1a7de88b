import threading
import time

from edpm_runner import AnsibleOptions
from edpm_runner.execution import process
from edpm_runner.execution.configuration import Configuration


def test_a_reader_that_stalls_after_ansible_has_ended_gets_all_the_output(tmp_path, monkeypatch):
    """ansible-runner reads what is left by then with a timeout of 5 s."""
    (ansible := tmp_path / "ansible").write_text("#!/bin/sh\nseq 1500\n")
    ansible.chmod(0o755)
    monkeypatch.setattr(process, "ansible_playbook", lambda: str(ansible))
    options, lines = AnsibleOptions(directory=tmp_path), []

    def read(event):
        lines.append(event["stdout"])
        time.sleep({"1": 1, "450": 5.5}.get(event["stdout"], 0))

    ended = process.AnsibleProcess(options, Configuration.of(options), tmp_path, threading.Event()).run(
        [], tmp_path, read
    )
    assert (ended.status, lines) == (0, [str(number) for number in range(1, 1501)])
