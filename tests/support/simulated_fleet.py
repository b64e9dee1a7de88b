"""Stands in for Ansible and the hosts, between the runner's real engine and the collection's real hashing."""

import contextlib
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import fingerprint as _fingerprint
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import sharing as _sharing
from ansible_collections.edpm.compute.plugins.plugin_utils._run import exchange as _exchange
from ansible_collections.edpm.compute.plugins.plugin_utils._run import machine

from edpm_runner.core.catalog import Catalog
from edpm_runner.core.decide import HostPlan, RolePlan
from edpm_runner.core.model import Request
from edpm_runner.execution.configuration import Configuration
from edpm_runner.execution.events import FAILED, OK, STARTED, UNREACHABLE, Event
from edpm_runner.execution.executor import Job, Plan
from edpm_runner.execution.process import Exit
from edpm_runner.run import engine
from edpm_runner.state.directory import State
from tests.support.runner import CATALOG


@dataclass(frozen=True)
class Fate:
    """What befalls one run. Each of fails and edits is a host and a role."""

    unreachable: str = ""
    fails: tuple = ()
    halts: bool = False
    edits: tuple = ()
    # The edit comes after the role first read its inputs, and before it applies them.
    edits_late: bool = False
    # The process gets SIGKILL when it has executed so many lines of the runner and of the simulation.
    kill_after: int | None = None
    # Called with the host and the role while that role's task is under way. It may return why the run stops there.
    during: Callable = lambda host, role: ""
    # Journal entries that a day-two playbook writes for each host.
    notes: tuple = ()


@dataclass
class Fleet:
    directory: Path
    catalog: Catalog = CATALOG
    variables: dict = field(default_factory=dict)
    # The hosts' execution nodes, which only the engine heeds.
    nodes: dict = field(default_factory=dict)

    def __post_init__(self):
        self.state = State(self.directory / "state")
        self._diary = self.directory / "diary"

    def add(self, host, without=()):
        """without are the optional roles that are off for it."""
        roles = {role: 0 for role in self.catalog.roles if role not in without}
        self.variables[host] = {"ansible_host": f"{host}.example.com", "shared": 0, **roles}

    def read(self, host, role):
        """Each role reads a variable of its own. Two of them read a shared one too."""
        names = [role, "shared"] if role in ("edpm_ceph_client", "edpm_nova_cells") else [role]
        return {name: self.variables[host][name] for name in names}

    def inputs(self, host, role):
        return [self.variables[host]["ansible_host"], self.read(host, role)]

    def plan(self, playbook="deploy", hosts=None, **options):
        with self._executor(playbook, hosts, None, options) as executor:
            return engine.plan(executor, self.state)

    def run(self, playbook="deploy", hosts=None, fate=None, **options):
        """Returns the report, or None from a run that may have been killed."""
        if fate is None or fate.kill_after is None:
            return self._run(playbook, hosts, fate, options)
        if child := os.fork():
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
            return None
        status = 1
        try:
            _die_after(fate.kill_after)
            self._run(playbook, hosts, fate, options)
            status = 0
        finally:
            os._exit(status)

    def happened(self, *entry):
        with self._diary.open("ab", buffering=0) as diary:
            diary.write(json.dumps(entry).encode() + b"\n")

    def take_diary(self):
        """What really reached the hosts since the last call."""
        lines = self._diary.read_text().splitlines() if self._diary.exists() else []
        self._diary.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]

    def _run(self, playbook, hosts, fate, options):
        with self._executor(playbook, hosts, fate, options) as executor:
            return engine.run(executor, self.state, id)

    @contextlib.contextmanager
    def _executor(self, playbook, hosts, fate, options):
        request, found = Request(playbook=playbook, **options), self.catalog.find(playbook, self.directory)
        with tempfile.TemporaryDirectory(dir=self.directory) as scratch:
            job = Job(request, found, Configuration({}, self.directory), Path(scratch), self.state.key_file())
            yield _Executor(self, job, list(self.variables) if hosts is None else hosts, fate or Fate())


def _die_after(lines):
    def trace(frame, event, _):
        nonlocal lines
        if "edpm_runner/" not in frame.f_code.co_filename and frame.f_code.co_filename != __file__:
            return None
        if event == "line" and (lines := lines - 1) <= 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    sys.settrace(trace)


class _Executor:
    def __init__(self, fleet, job, hosts, fate):
        self.fleet, self.job, self.hosts, self.fate = fleet, job, hosts, fate
        self.stopped = ""
        self.playbook, self.request, self.key = job.playbook, job.request, job.key_file.read_bytes().strip()

    @_sharing.across_hosts()
    def plan(self):
        def roles(host):
            own = (role for role in self.playbook.roles if role in self.fleet.variables[host])
            return {role: RolePlan(self._digests(host, role)) for role in own}

        return Plan({host: HostPlan(self._place(host), roles(host)) for host in self.hosts}, nodes=self.fleet.nodes)

    def apply(self, hosts, channel):
        journal, status = _exchange.Exchange(channel.exchange.directory), 0

        def tell(kind, host, **more):
            channel.on_event(Event(kind, host, **more))

        for host in hosts:
            if host == self.fate.unreachable:
                tell(UNREACHABLE, host)
                status = 4
            elif self.playbook.day_two:
                for entry in (*self.fate.notes, {"event": "finish"}):
                    journal.note({"host": host, "whole": True, **entry})
                    tell(OK, host, action="edpm.compute.internal_progress")
            elif all(self._apply_role(journal, host, role, tell) for role in journal.roles_due(host)):
                if not self.request.check and not self.request.tags:
                    self.fleet.happened("completed", host)
                journal.note({"event": "complete", "host": host, "whole": not self.request.tags})
                tell(OK, host, action="edpm.compute.internal_progress")
            elif self.stopped:
                return Exit(1, self.stopped)
            else:
                tell(FAILED, host)
                status = 2
                if self.fate.halts:
                    break
        return Exit(status)

    def _apply_role(self, journal, host, role, tell):
        if self.fate.edits == (host, role):
            if self.fate.edits_late:
                entry = {"host": host, "role": role, "place": self._place(host), "digests": self._digests(host, role)}
                journal.note({"event": "reading", "whole": True, **entry})
            self.fleet.variables[host][role] += 1
        if not self.request.check:
            entry = {"host": host, "role": role, "place": self._place(host), "digests": self._digests(host, role)}
            journal.note({"event": "applying", "whole": not self.request.tags, **entry})
            self.fleet.happened("touched", host, role, self.fleet.inputs(host, role))
        tell(STARTED, host, role=role, task=f"Apply {role}")
        self.stopped = self.fate.during(host, role)
        return not self.stopped and self.fate.fails != (host, role)

    def _place(self, host):
        return machine.place(self.key, self.fleet.variables[host].get)

    def _digests(self, host, role):
        return _fingerprint.fingerprint(self.key, role, self.fleet.read(host, role), self.fleet.variables[host].get)
