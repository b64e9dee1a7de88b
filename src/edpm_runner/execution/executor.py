"""The two things that the runner asks of Ansible: to plan a playbook, and to apply it."""

import contextlib
import copy
import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.catalog import COLLECTION, Playbook
from ..core.decide import HostPlan, RolePlan
from ..core.errors import NotStartedError, RunnerError
from ..core.model import Request
from .configuration import Configuration
from .events import Event, Handler
from .exchange import Entry, Exchange
from .process import AnsibleProcess, Exit, RawEvent
from .redact import Redactor


@dataclass(frozen=True)
class Plan:
    hosts: Mapping[str, HostPlan]
    warnings: Sequence[str] = ()
    # The execution node of each host that has one.
    nodes: Mapping[str, str] = field(default_factory=dict)
    # Each text, with the role that has it to tell.
    summary: Mapping[str, str] = field(default_factory=dict)
    # The new entries for the cache.
    cached: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """All that one plan or run works with."""

    request: Request
    playbook: Playbook
    configuration: Configuration
    scratch: Path
    key_file: Path
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Channel:
    """How a run hears from Ansible. The lock is held for as long as one of Ansible's processes lives."""

    exchange: Exchange
    on_event: Handler
    lock: Path


class LocalExecutor:
    def __init__(self, job: Job) -> None:
        self.job, self._playbook, options = job, job.playbook, job.request.ansible
        self.process = AnsibleProcess(options, job.configuration, job.scratch, job.cancelled)
        self._limit = _limit(job.request.limit, job.configuration.directory)
        self._redactor = Redactor(options, job.configuration.environment, job.playbook.catalog)
        # Execution nodes deploy hosts in this run, so even a lone host here is a canary.
        self.others_follow = False
        # A day-two playbook runs once for each execution node, and once for the hosts that have none.
        self.in_parts = False

    def plan(self, cache: Mapping[str, object] | None = None) -> Plan:
        """The hosts asked for, and their inputs. Connects to none. Raises RunnerError on bad input."""
        exchange = self.exchange()
        (exchange.directory / "cache.json").write_text(json.dumps(cache or {}))
        what = [f"{COLLECTION}.internal_plan"] if self._playbook.roles else [self._playbook.name, "--list-hosts"]
        ended, raw, output = self._query([*what, *self._limit], exchange)
        plan = read_plan(exchange) if self._playbook.roles else _listed(raw)
        if ended.status:
            raise RunnerError(error_text(output))
        if not plan.hosts:
            raise RunnerError(f"{self._playbook.name} matches no host. Check the inventory, the plays and --limit.")
        theirs = [line.removeprefix("[WARNING]: ") for line in output if line.startswith("[WARNING]: ")]
        plan = plan if self._playbook.roles else self._with_nodes(plan)
        return replace(plan, warnings=list(dict.fromkeys([*plan.warnings, *theirs])))

    def apply(self, hosts: Sequence[str], channel: Channel) -> Exit:
        """Returns only when none of Ansible's processes is left."""
        if self._playbook.roles:
            return self._run([self._playbook.name, self._only(hosts)], channel)
        limit = [self._only(hosts)] if self.in_parts else self._limit
        return self._run([str(self.with_last_play(hosts, self.job.scratch)), *limit], channel)

    def step(self, step: str, hosts: Sequence[str], channel: Channel) -> Exit:
        """Do the controller's part for hosts that have an execution node."""
        return self._run(self._mesh_step(step, hosts), channel)

    def ask(self, step: str, host: str, question: Mapping[str, object]) -> Entry:
        """Have Ansible answer from the inventory, with no connection. host is any host that it has.

        The answer's "journal" has what else Ansible noted.
        """
        exchange = self.exchange()
        (exchange.directory / "question.json").write_text(json.dumps(question))
        ended, _, output = self._query(self._mesh_step(step, [host]), exchange)
        journal = list(exchange.read())
        answer = next((entry for entry in journal if entry["event"] == "answer"), None)
        if answer and answer["errors"]:
            raise RunnerError("\n".join([*answer["errors"], "No host was touched."]))
        if ended.status or not answer:
            raise RunnerError(error_text(output))
        return {**answer, "journal": [entry for entry in journal if entry is not answer]}

    def exchange(self, state: Mapping[str, str] | None = None) -> Exchange:
        return Exchange(Path(tempfile.mkdtemp(dir=self.job.scratch)), self.job.key_file, self._playbook.roles, state)

    def flags(self) -> list[str]:
        request = self.job.request
        tags = [f"--tags={tag}" for tag in request.tags] + [f"--skip-tags={tag}" for tag in request.skip_tags]
        follow = ["--extra-vars=edpm_common_others_follow=yes"] * self.others_follow
        part = ["--extra-vars=edpm_common_part=yes"] * self.in_parts
        return ["--check"] * request.check + ["--diff"] * request.diff + tags + follow + part

    def event_redactor(self) -> Callable[[RawEvent], Event]:
        """For the events of one Ansible, in order."""
        return copy.copy(self._redactor).event

    def _run(self, arguments: Sequence[str], channel: Channel) -> Exit:
        redact, directory = self.event_redactor(), channel.exchange.directory
        command = [*arguments, *self.flags()]
        return self.process.run(command, directory, lambda raw: channel.on_event(redact(raw)), channel.lock)

    def _query(self, arguments: Sequence[str], exchange: Exchange) -> tuple[Exit, list[str], list[str]]:
        """Returns Ansible's output too: as it is, and fit to be shown."""
        raw: list[str] = []
        ended = self.process.run(
            arguments, exchange.directory, lambda event: raw.extend(event.get("stdout", "").splitlines())
        )
        if ended.stopped:
            raise NotStartedError(f"{ended.stopped} No host was touched.")
        return ended, raw, list(self._redactor.lines("\n".join(raw)))

    def _only(self, hosts: Sequence[str]) -> str:
        (self.job.scratch / "limit").write_text("".join(f"{host}\n" for host in hosts))
        return f"--limit=@{self.job.scratch / 'limit'}"

    def _mesh_step(self, step: str, hosts: Sequence[str]) -> list[str]:
        return [f"{COLLECTION}.internal_mesh", f"--extra-vars=edpm_common_mesh_step={step}", self._only(hosts)]

    def _with_nodes(self, plan: Plan) -> Plan:
        path, hosts = Path(self._playbook.name), list(plan.hosts)
        question = {"hosts": hosts, "beside": str(path.parent) if path.is_absolute() else None}
        answer = self.ask("place", hosts[0], {**question, "day_two": self._playbook.day_two_name})
        return replace(plan, hosts={host: plan.hosts[host] for host in answer["hosts"]}, nodes=answer["nodes"])

    def with_last_play(self, hosts: Sequence[str], directory: Path) -> Path:
        """A host that Ansible halted shows no failure. It is known by never reaching a play after the operator's."""
        mark = {"name": "Mark the host as complete", f"{COLLECTION}.internal_progress": {"step": "finish"}}
        last = {"name": "Finish", "hosts": list(hosts), "gather_facts": False, "tasks": [{**mark, "tags": ["always"]}]}
        # Ansible looks for collections beside the playbook that it is given, and not beside an imported one.
        if (beside := Path(self._playbook.name).parent / "collections").is_absolute() and beside.is_dir():
            (directory / "collections").symlink_to(beside)
        path = directory / "playbook.yml"
        path.write_text(json.dumps([{"ansible.builtin.import_playbook": self._playbook.name}, last]))
        return path


def read_plan(exchange: Exchange) -> Plan:
    hosts, nodes, warnings, summary, cached = {}, {}, [], {}, {}
    for entry in exchange.read():
        if entry["event"] == "planned":
            roles = {role: RolePlan(**fields) for role, fields in entry["roles"].items()}
            hosts[entry["host"]] = HostPlan(entry["place"], roles)
            if node := entry.get("node"):
                nodes[entry["host"]] = node
        elif entry["event"] == "summary":
            summary[entry["text"]] = entry["role"]
        elif entry["event"] == "validated":
            warnings, cached = entry["warnings"], entry.get("cached", {})
            if entry["errors"]:
                raise RunnerError("\n".join([*warnings, *entry["errors"], "No host was touched."]))
    return Plan(hosts, warnings, nodes, summary, cached)


def error_text(output: Sequence[str]) -> str:
    """What Ansible said when it gave up."""
    start = next((n for n, line in enumerate(output) if line.startswith(("[WARNING]", "[ERROR]"))), 0)
    lines = [line for line in output[start:] if line.strip() and not line.startswith(("PLAY ", "TASK ", "fatal: "))]
    text = "\n".join(lines[-30:])
    if ours := re.search(r"internal_hosts' failed: (.*)", text):
        return "\n".join([*(line for line in lines if line.startswith("[WARNING]")), ours[1]])
    return "\n".join(["Ansible stopped:", text, *_hints(text)])


def _hints(text: str) -> Iterator[str]:
    if "Decryption failed" in text:
        yield "The vault password that was given is wrong for this file. Check it, and the file that it came from."
    elif "no vault secrets" in text:
        yield "Give the vault's password with --ask-vault-pass or --vault-password-file."
    source = re.search(r"failed to parse inventory source (/.*)", text)
    if source and not os.path.exists(source[1]):
        yield f"{source[1]} does not exist."
    if theirs := re.search(r"playbook: osp\.edpm\.(libvirt|nova|ceph_client) could not be found", text):
        yield f"That playbook is edpm-ansible's. {COLLECTION}.{theirs[1]} takes its place."
    if "constructor for the tag" in text:
        yield "A value begins with !, which YAML takes for a tag. Put it in quotes."
    if "host variable assignment" in text:
        yield "A word on a host's line has no =. Put a value that has a space in quotes."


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
