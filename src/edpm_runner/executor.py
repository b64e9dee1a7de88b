"""The two things that the runner asks of Ansible: to plan a playbook, and to apply it."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from .configuration import Configuration
from .decide import HostPlan, RolePlan
from .errors import NotStarted, RunnerError
from .exchange import Exchange
from .model import Request
from .playbooks import COLLECTION, Playbook
from .process import AnsibleProcess, Event, Exit
from .redact import Redactor


@dataclass(frozen=True)
class Plan:
    hosts: Mapping[str, HostPlan]
    warnings: Sequence[str] = ()
    # The execution node of each host that has one.
    nodes: Mapping[str, str] = field(default_factory=dict)


class Executor(Protocol):
    """All that a run needs from where Ansible runs."""

    def plan(self) -> Plan:
        """The hosts asked for, and their inputs. Connects to none. Raises RunnerError on bad input."""

    def apply(self, hosts: Sequence[str], exchange: Exchange, on_event: Callable[[Event], None], lock: Path) -> Exit:
        """Returns only when none of Ansible's processes is left. The lock is held for as long as one lives."""


class LocalExecutor:
    def __init__(
        self,
        request: Request,
        playbook: Playbook,
        configuration: Configuration,
        *,
        scratch: Path,
        key_file: Path,
        cancelled: threading.Event,
    ) -> None:
        self.request, self.playbook, self.configuration, self.scratch = request, playbook, configuration, scratch
        self._key_file = key_file
        self._limit = _limit(request.limit, configuration.directory)
        self._process = AnsibleProcess(request.ansible, configuration, scratch, cancelled)
        self._redactor = Redactor(request.ansible, configuration.environment)
        self.overdue, self.seconds_left = self._process.overdue, self._process.seconds_left
        # Other places deploy hosts in this run, so even a lone host here is a canary.
        self.others_follow = False

    def plan(self) -> Plan:
        exchange = self.exchange()
        what = [f"{COLLECTION}.internal_plan"] if self.playbook.roles else [self.playbook.name, "--list-hosts"]
        ended, raw, output = self._consult([*what, *self._limit], exchange)
        plan = read_plan(exchange) if self.playbook.roles else _listed(raw)
        if ended.status:
            raise RunnerError(complaint(output))
        if not plan.hosts:
            raise RunnerError(f"{self.playbook.name} matches no host. Check the inventory, the plays and --limit.")
        theirs = [line.removeprefix("[WARNING]: ") for line in output if line.startswith("[WARNING]: ")]
        nodes = plan.nodes if self.playbook.roles else self._nodes_of(list(plan.hosts))
        return Plan(plan.hosts, list(dict.fromkeys([*plan.warnings, *theirs])), nodes)

    def apply(self, hosts: Sequence[str], exchange: Exchange, on_event: Callable[[Event], None], lock: Path) -> Exit:
        if self.playbook.roles:
            return self._run([self.playbook.name, self._only(hosts)], exchange, on_event, lock)
        return self._run([str(self._with_last_play(hosts)), *self._limit], exchange, on_event, lock)

    def step(
        self, step: str, hosts: Sequence[str], exchange: Exchange, on_event: Callable[[Event], None], lock: Path
    ) -> Exit:
        """Do the controller's part for hosts that have an execution node."""
        return self._run(self._mesh_step(step, hosts), exchange, on_event, lock)

    def ask(self, step: str, host: str, question: Mapping[str, object]) -> dict[str, Any]:
        """Have Ansible answer from the inventory, with no connection. host is any host that it has."""
        exchange = self.exchange()
        (exchange.folder / "question.json").write_text(json.dumps(question))
        ended, _, output = self._consult(self._mesh_step(step, [host]), exchange)
        answer = next((entry for entry in exchange.news() if entry["event"] == "answer"), None)
        if answer and answer["errors"]:
            raise RunnerError("\n".join([*answer["errors"], "No host was touched."]))
        if ended.status or not answer:
            raise RunnerError(complaint(output))
        return answer

    def exchange(self) -> Exchange:
        return Exchange(Path(tempfile.mkdtemp(dir=self.scratch)), self._key_file, self.playbook.roles)

    def flags(self) -> list[str]:
        request = self.request
        tags = [f"--tags={tag}" for tag in request.tags] + [f"--skip-tags={tag}" for tag in request.skip_tags]
        follow = ["--extra-vars=edpm_common_others_follow=yes"] * self.others_follow
        return ["--check"] * request.check + ["--diff"] * request.diff + tags + follow

    def event_redactor(self) -> Callable[[Event], Event]:
        """For the events of one Ansible, in order."""
        return copy.copy(self._redactor).event

    def _run(self, arguments: Sequence[str], exchange: Exchange, on_event: Callable[[Event], None], lock: Path) -> Exit:
        redact = self.event_redactor()
        return self._process.run([*arguments, *self.flags()], exchange.folder, lambda raw: on_event(redact(raw)), lock)

    def _consult(self, arguments: Sequence[str], exchange: Exchange) -> tuple[Exit, list[str], list[str]]:
        """Returns Ansible's output too: as it is, and fit to be shown."""
        raw: list[str] = []
        ended = self._process.run(
            arguments, exchange.folder, lambda event: raw.extend(event.get("stdout", "").splitlines())
        )
        if ended.stopped:
            raise NotStarted(f"{ended.stopped} No host was touched.")
        return ended, raw, list(self._redactor.lines("\n".join(raw)))

    def _only(self, hosts: Sequence[str]) -> str:
        (self.scratch / "limit").write_text("".join(f"{host}\n" for host in hosts))
        return f"--limit=@{self.scratch / 'limit'}"

    def _mesh_step(self, step: str, hosts: Sequence[str]) -> list[str]:
        return [f"{COLLECTION}.internal_mesh", f"--extra-vars=edpm_common_mesh_step={step}", self._only(hosts)]

    def _nodes_of(self, hosts: Sequence[str]) -> dict[str, str]:
        path = Path(self.playbook.name)
        question = {"hosts": hosts, "beside": str(path.parent) if path.is_absolute() else None}
        return dict(self.ask("place", hosts[0], question)["nodes"])

    def _with_last_play(self, hosts: Sequence[str]) -> Path:
        """A host that Ansible halted shows no failure. It is known by never reaching a play after the operator's."""
        mark = {"name": "Mark the host as complete", f"{COLLECTION}.internal_progress": {"step": "finish"}}
        last = {"name": "Finish", "hosts": list(hosts), "gather_facts": False, "tasks": [{**mark, "tags": ["always"]}]}
        # Ansible looks for collections beside the playbook that it is given, and not beside an imported one.
        if (beside := Path(self.playbook.name).parent / "collections").is_absolute() and beside.is_dir():
            (self.scratch / "collections").symlink_to(beside)
        path = self.scratch / "playbook.yml"
        path.write_text(json.dumps([{"ansible.builtin.import_playbook": self.playbook.name}, last]))
        return path


def read_plan(exchange: Exchange) -> Plan:
    hosts, nodes = {}, {}
    for entry in exchange.news():
        if entry["event"] == "planned":
            roles = {role: RolePlan(**fields) for role, fields in entry["roles"].items()}
            hosts[entry["host"]] = HostPlan(entry["place"], roles)
            if node := entry.get("node"):
                nodes[entry["host"]] = node
        elif entry["event"] == "judged":
            if entry["errors"]:
                raise RunnerError("\n".join([*entry["warnings"], *entry["errors"], "No host was touched."]))
            return Plan(hosts, entry["warnings"], nodes)
    return Plan({})


def complaint(output: Sequence[str]) -> str:
    """What Ansible said when it gave up."""
    start = next((n for n, line in enumerate(output) if line.startswith(("[WARNING]", "[ERROR]"))), 0)
    lines = [line for line in output[start:] if line.strip() and not line.startswith(("PLAY ", "TASK ", "fatal: "))]
    text = "\n".join(lines[-30:])
    if ours := re.search(r"internal_hosts' failed: (.*)", text):
        return "\n".join([*(line for line in lines if line.startswith("[WARNING]")), ours[1]])
    return "\n".join(["Ansible stopped:", text, *_hints(text)])


def _hints(text: str) -> Iterator[str]:
    if "no vault secrets" in text:
        yield "Give the vault's password with --ask-vault-pass or --vault-password-file."
    source = re.search(r"failed to parse inventory source (/.*)", text)
    if source and not os.path.exists(source[1]):
        yield f"{source[1]} does not exist."


def _listed(output: Sequence[str]) -> Plan:
    hosts, left = {}, 0
    for line in output:
        if heading := re.fullmatch(r" {4}hosts \((\d+)\):", line):
            left = int(heading[1])
        elif left and line.startswith(" " * 6):
            hosts[line.strip()], left = HostPlan("", {}), left - 1
    return Plan(dict(sorted(hosts.items())))


def _limit(limit: str | None, directory: Path) -> list[str]:
    """Ansible takes an empty limit, or an empty file of one, for all hosts."""
    if limit is None:
        return []
    if all(_is_empty(part.strip(), directory) for part in re.split("[,:]", limit)):
        raise RunnerError("--limit is empty, so it matches no host. Leave it out to run all hosts.")
    return [f"--limit={limit}"]


def _is_empty(pattern: str, directory: Path) -> bool:
    path = directory / pattern[1:]
    # Ansible reports a file that it cannot read.
    with contextlib.suppress(OSError):
        return not pattern or (pattern.startswith("@") and path.is_file() and not path.read_bytes().strip())
    return False
