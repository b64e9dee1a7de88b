"""An operator's workplace, from which tests call the real edpm-runner."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

from edpm_runner.core.catalog import Catalog
from tests.lab import coverage

CHECKOUT = Path(__file__).parents[2]
CATALOG = Catalog(CHECKOUT)
# Those that every host gets.
ROLES = [
    name
    for name in CATALOG.roles
    if not yaml.safe_load((CHECKOUT / f"roles/{name}/meta/edpm.yml").read_text())["optional"]
]


def copy_collection(root):
    """The collection's content is an input, so an edit of the checkout during a test would cause a rerun."""
    collection = root / "ansible_collections/edpm/compute"
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / name, collection / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(CHECKOUT / "galaxy.yml", collection)
    return collection


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        assert self.json["hosts"], self.stderr
        return {host: entry["result"] for host, entry in self.json["hosts"].items()}

    def reasons(self, host):
        return self.json["hosts"][host]["reasons"]


class Site:
    def __init__(self, directory, like=None):
        """like is a site whose files and state this one starts with, and whose collection it shares."""
        self.directory = directory
        self.state = directory / "state"
        self.collection = like.collection if like else copy_collection(directory / "collections")
        if like:
            shutil.copytree(like.directory, directory, ignore=shutil.ignore_patterns("collections"), dirs_exist_ok=True)
        # Short, since SSH's sockets go there.
        self._scratch = tempfile.TemporaryDirectory(prefix="site-")
        self.scratch = Path(self._scratch.name)
        self.environment = {
            "ANSIBLE_COLLECTIONS_PATH": str(self.collection.parents[2]),
            "ANSIBLE_INVENTORY": str(directory / "hosts.yml"),
            "EDPM_RUNNER_STATE_DIR": str(self.state),
            "TMPDIR": str(self.scratch),
        }

    def write(self, name, content):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path

    def start(self, *words, env=None, program="edpm-runner", **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        environment = {**os.environ, **self.environment, **(env or {})}
        command = [program, *map(str, words)]
        return subprocess.Popen(
            command, cwd=self.directory, env=environment, text=True, start_new_session=True, **streams
        )

    def call(self, *words, **options):
        outcome = finish(self.start(*words, **options))
        if not outcome.status and (options.get("program") == "ansible-playbook" or words[:1] == ("run",)):
            logs = (path.read_text(errors="replace") for path in self.state.glob("logs/*.log"))
            coverage.note(words, "".join([outcome.stdout or "", *logs]))
        return outcome

    def run(self, *words, **options):
        return self.call("run", "--json", *words, **options)

    def plan(self, *words, **options):
        return self.call("plan", "--json", *words, **options)

    def processes(self):
        """Those that carry this site's environment, or name its scratch directory as SSH's shared connections do."""
        found = []
        for process in psutil.process_iter(["environ", "cmdline", "status"]):
            marks = [(process.info["environ"] or {}).get("TMPDIR", ""), *(process.info["cmdline"] or ())]
            if process.info["status"] != psutil.STATUS_ZOMBIE and any(str(self.scratch) in mark for mark in marks):
                found.append(process)
        return found

    def stored_bytes(self):
        files = (path for root in (self.state, self.scratch) for path in root.rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in files)


def finish(process):
    stdout, stderr = process.communicate(timeout=3000)
    return Outcome(process.returncode, stdout, stderr)


def read_until(process, text):
    """Follow the progress lines of a run with --json."""
    seen = []
    for line in process.stderr:
        seen.append(line)
        if text in line:
            return
    raise AssertionError(f"the run ended without printing {text!r}:\n{''.join(seen)}")


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"not so after {seconds} s"
        time.sleep(0.2)


def secrets_snapshot(boxes):
    """Returns a function that puts back all that the playbook ceph_client changes on these boxes."""
    paths = "/etc/ceph /etc/libvirt/secrets /var/lib/edpm-compute"
    restore = f"""
        set -e; pid=$(cat /run/virtsecretd.pid); kill -KILL $pid
        rm -rf {paths} /run/virtsecretd.pid; tar -xPf /root/snapshot.tar; virtsecretd --daemon
    """
    for box in boxes:
        box.sh(f"tar -cPf /root/snapshot.tar {paths}")
    return lambda: [box.sh(restore) for box in boxes]


def inventory_of(lab, hosts, **options):
    """The lab's inventory, less the settings that the runner has defaults for."""
    groups = yaml.safe_load(lab.inventory(hosts, **options).read_text())
    for name in ("ansible_control_path", "ansible_pipelining"):
        groups["all"]["vars"].pop(name, None)
    return groups
