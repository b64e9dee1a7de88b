"""What goes to the nodes. Ansible resolves it on the controller, where its secrets stay in memory."""

import io
import json
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible_runner.streaming import Transmitter

from ..core.catalog import COLLECTION
from ..core.errors import RunnerError
from ..execution.exchange import Entry
from ..execution.executor import Job, LocalExecutor
from . import FORMAT

_ANSWERS = {"SSH password:": "ansible_password", "BECOME password": "ansible_become_password"}


@dataclass(frozen=True)
class Payload:
    """job is ansible-runner's stream. expected is by host and role, and stays on the controller."""

    job: bytes
    expected: Mapping[str, Mapping[str, Any]]
    warnings: Sequence[str] = ()

    def translated(self, entry: Entry) -> Iterator[Entry]:
        """A node's digests are keyed for its job alone. Those that match what was sent become the state's."""
        if "digests" not in entry:
            yield entry
            return
        if not (expected := self.expected[entry["host"]].get(entry["role"])):
            return
        yield {**entry, "place": expected["place"], "digests": expected["recorded"]}
        if entry["digests"] != expected["sent"]:
            # A role that was read in two ways gets no record.
            yield {**entry, "place": expected["place"]}


class _Stream(io.BytesIO):
    name = "job"


def pack(
    local: LocalExecutor, due: Mapping[str, Mapping[str, Sequence[str]]], locations: int, state: Mapping[str, str]
) -> dict[str, Payload]:
    """due maps nodes to hosts to roles. locations counts the controller too, if it has hosts."""
    if sys.platform != "linux":
        raise RunnerError("Only a Linux controller can use execution nodes.")
    playbook, request = local.job.playbook, local.job.request
    roles = [role for role in playbook.roles if role not in playbook.catalog.control_plane]
    orders = {node: {"hosts": list(hosts), "key": secrets.token_hex(32)} for node, hosts in due.items()}
    with open(os.memfd_create("payload"), "rb") as memory:
        question: dict[str, object] = {
            "nodes": orders,
            "roles": roles,
            "into": f"/proc/{os.getpid()}/fd/{memory.fileno()}",
        }
        question |= {"day_two": playbook.day_two_name, "limit": request.limit}
        local.ask("export", next(iter(orders.values()))["hosts"][0], question)
        answer = json.load(memory)
    project = _project(local.job)
    if playbook.day_two:
        # A node's Ansible starts in its copy of this directory.
        arguments = [local.with_last_play(["compute"], project).name]
    else:
        chosen = json.dumps({"edpm_common_playbook_roles": roles})
        arguments = [f"{COLLECTION}.internal_rollout", f"--extra-vars={chosen}"]
        local.others_follow = answer["canary"] and locations > 1
    arguments += [*answer["arguments"], *local.flags()]
    answers = {
        name: request.ansible.passwords[ask] for ask, name in _ANSWERS.items() if ask in request.ansible.passwords
    }
    payloads = {}
    for node, exported in answer["nodes"].items():
        job = {
            "format": FORMAT,
            "ansible": answer["ansible"],
            "arguments": arguments,
            "timeout": local.process.seconds_left(),
            "idle_timeout": request.ansible.idle_timeout,
            "key": orders[node]["key"],
            "state": state,
            "roles": roles,
            "due": {host: [role for role in its if role in roles] for host, its in due[node].items()},
            "inventory": exported["inventory"],
            "defaults": {**answer["defaults"], **answers},
            "files": exported["files"],
            "folders": exported["folders"],
        }
        Transmitter(stream := _Stream(), private_data_dir=project, edpm=job).run()
        payloads[node] = Payload(stream.getvalue(), exported["expected"], exported["warnings"])
    return payloads


def _project(job: Job) -> Path:
    """The controller's own copy of the collection, so that a node never applies another version."""
    project, source = Path(tempfile.mkdtemp(dir=job.scratch)), job.playbook.catalog.path
    target = project / "collections/ansible_collections" / COLLECTION.replace(".", "/")
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(source / name, target / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("galaxy.yml", "MANIFEST.json"):
        if (source / name).exists():
            shutil.copy(source / name, target)
    return project
