"""Runs Ansible for a test, as an operator would, and reads the outcome."""

import base64
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass

from . import coverage
from .shell import LabError

_RECAP = re.compile(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)\s+unreachable=(\d+)\s+failed=(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    returncode: int
    stdout: str

    @property
    def changed(self):
        return {host: int(changed) for host, changed, _, _ in _RECAP.findall(self.stdout)}

    @property
    def failed(self):
        """The hosts that failed or could not be reached."""
        return [host for host, _, *counts in _RECAP.findall(self.stdout) if counts != ["0", "0"]]


def _ansible(*command):
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, "ANSIBLE_NOCOLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
        check=False,
    )
    return Outcome(done.returncode, done.stdout)


def playbook(name, inventory, *flags, variables=None, check=True):
    """check=False lets the run fail."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as extra:
        json.dump(variables or {}, extra, default=str)
        extra.flush()
        outcome = _ansible("ansible-playbook", name, "-i", inventory, "-e", f"@{extra.name}", *flags)
    if not outcome.returncode:
        coverage.note((name, *flags), outcome.stdout)
    if check and outcome.returncode:
        raise LabError(f"{name} exited {outcome.returncode}:\n{outcome.stdout[-8000:]}")
    return outcome


def module(inventory, host, name, arguments, *flags):
    """The result of one task, failed or not."""
    task = {name: arguments, "become": True, "register": "result", "ignore_errors": True, "ignore_unreachable": True}
    show = {"ansible.builtin.debug": {"msg": "RESULT={{ result | to_json | b64encode }}"}}
    path = inventory.with_name("module.json")
    path.write_text(json.dumps([{"hosts": host.name, "gather_facts": False, "tasks": [task, show]}], default=str))
    output = playbook(path, inventory, *flags).stdout
    return json.loads(base64.b64decode(re.search(r"RESULT=([\w+/=]+)", output)[1]))
