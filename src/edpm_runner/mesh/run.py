"""One run across the controller and the execution nodes, which looks like one Ansible to the engine."""

import functools
import queue
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ..core.errors import RunnerError
from ..execution.events import FAILED, UNREACHABLE, Event
from ..execution.exchange import Entry
from ..execution.executor import Channel, LocalExecutor
from ..execution.process import Exit
from ..state.directory import State
from . import jobs, payload
from .client import Mesh
from .remote import Outcome, RemoteJob

# A location is a node's name, or this for the controller.
_HERE = ""


class MeshRun:
    # The journal's word for a host that is through a playbook.
    _THROUGH = "complete"

    def __init__(self, local: LocalExecutor, state: State, channel: Channel) -> None:
        self._local, self._state, self._channel = local, state, channel
        self._exchange, self._run_id = channel.exchange, channel.lock.name
        self._control_plane = local.job.playbook.catalog.control_plane
        self._locations: dict[str, list[str]] = defaultdict(list)
        self._roles_at: dict[str, set[str]] = defaultdict(set)
        self._payloads: dict[str, payload.Payload] = {}
        # The nodes' hosts whose cell steps the controller does.
        self._cells: dict[str, None] = {}
        self._left_out: list[tuple[list[str], str]] = []
        # Hosts on which a role has begun, hosts that are through all that their location does, and hosts that failed.
        self._begun: set[str] = set()
        self._through: set[str] = set()
        self._failed: dict[str, str] = {}
        # The roles with which some host is through.
        self._proven = set(self._control_plane)
        self._unmapped: list[str] = []
        self._queue: queue.Queue[Callable[[], None]] = queue.Queue()
        self._abort = ""

    def prepare(self, nodes: Mapping[str, str]) -> None:
        """nodes maps each host to its location. Touches no host, and raises RunnerError on bad input."""
        blocked = self._blocked(nodes)
        for host, node in nodes.items():
            if not re.fullmatch(r"[\w.@:-]*", node, re.ASCII):
                raise RunnerError(f"{host}: edpm_execution_node is {node!r}, which is not the id of a Receptor node.")
            if host in blocked:
                continue
            roles = set(self._exchange.assigned[host])
            if node and roles & self._control_plane:
                self._cells[host] = None
            if node and roles <= self._control_plane:
                self._unmapped.append(host)
            else:
                self._locations[node].append(host)
                self._roles_at[node] |= roles
        if remote := [node for node in self._locations if node != _HERE]:
            self._probe(remote)
        due = {node: self._assigned(node) for node in self._locations if node != _HERE}
        if due:
            self._payloads = payload.pack(self._local, due, len(self._locations), self._exchange.state)

    def execute(self) -> Exit:
        for hosts, why in self._left_out:
            self._give_up(hosts, why)
        if (registered := self._cell_step("register", list(self._cells))).status:
            return registered
        with jobs.watched(self._state.mesh, self._channel.lock, self._local.job.scratch):
            exits = self._roll_out()
        stopped = self._abort or next((ended.stopped for ended in exits if ended.stopped), "")
        return Exit(max([bool(stopped), *(ended.status for ended in exits)]), stopped)

    def _assigned(self, location: str) -> dict[str, Sequence[str]]:
        return {host: self._exchange.assigned[host] for host in self._locations[location]}

    def _blocked(self, hosts: Mapping[str, str]) -> set[str]:
        """The hosts on which a job of an earlier run may still be at work."""
        if not (self._local.job.playbook.roles or (self._local.job.playbook.read_only and any(hosts.values()))):
            jobs.require_none_on(self._state, hosts, self._run_id)
            return set()
        for job in jobs.clear_old(self._state, self._run_id):
            self._left_out.append(([host for host in job.hosts if host in hosts], job.warning(self._state.mesh)))
        return {host for blocked, _ in self._left_out for host in blocked}

    def _probe(self, nodes: Sequence[str]) -> None:
        self._mesh = Mesh.of(self._local.job.configuration)
        self._mesh.check()
        with ThreadPoolExecutor(len(nodes)) as pool:
            causes = list(pool.map(self._mesh.probe, nodes))
        for node, cause in zip(nodes, causes, strict=True):
            if cause:
                hosts = self._locations.pop(node)
                self._left_out.append((hosts, f"The execution node {node} cannot be reached: {cause}."))
                for host in hosts:
                    self._cells.pop(host, None)

    def _cell_step(self, step: str, hosts: Sequence[str]) -> Exit:
        """The cells are one for the whole fleet, and their databases' passwords are no node's business."""
        return self._local.step(step, hosts, self._channel) if hosts else Exit(0)

    def _roll_out(self) -> list[Exit]:
        """Each role is tried in one location, until a canary is through with it. Then all the others may run it."""
        waiting, running, exits = list(self._locations), set(), []

        def end(location: str, future: Future[Outcome]) -> None:
            running.discard(location)
            exits.append(self._conclude(location, future.result()))

        def announce(location: str, future: Future[Outcome]) -> None:
            self._queue.put(functools.partial(end, location, future))

        with ThreadPoolExecutor(len(waiting) or 1) as pool:
            try:
                while waiting or running or self._unmapped:
                    if waiting and (why := self._must_stop()):
                        exits.append(Exit(1, why))
                        waiting.clear()
                    if waiting and not self._is_trying(running) and self._is_halted():
                        waiting.clear()
                    while (location := self._next(waiting, running)) is not None:
                        waiting.remove(location)
                        running.add(location)
                        pool.submit(self._run_at, location).add_done_callback(functools.partial(announce, location))
                    # The controller runs one Ansible at a time.
                    if self._unmapped and _HERE not in running:
                        hosts, self._unmapped, why = self._unmapped, [], self._must_stop()
                        exits.append(Exit(1, why) if why else self._cell_step("map", hosts))
                    if running:
                        self._queue.get()()
            except BaseException:
                self._abort = "The run met an error."
                raise
        return exits

    def _next(self, waiting: Sequence[str], running: Iterable[str]) -> str | None:
        trying = self._is_trying(running)
        return next((location for location in waiting if not (trying and self._is_trying([location]))), None)

    def _is_trying(self, locations: Iterable[str]) -> bool:
        """Whether one of the locations has a role to run with which no host is through yet."""
        return self._local.others_follow and any(self._roles_at[location] - self._proven for location in locations)

    def _is_halted(self) -> bool:
        """Whether a canary failed. A host that goes silent once it has taken a change may have been cut off by it."""
        return any(
            (how == FAILED or host in self._begun)
            and not self._proven.issuperset(self._exchange.assigned.get(host, ()))
            for host, how in self._failed.items()
        )

    def _run_at(self, location: str) -> Outcome:
        """In a thread of its own. The engine hears of it only through the queue."""

        def emit(event: Event | None, entries: Sequence[Entry]) -> None:
            self._queue.put(functools.partial(self._receive, location, event, entries))

        if location != _HERE:
            job = RemoteJob(self._mesh, location, self._payloads[location], self._local, self._must_stop)
            return job.run(self._run_id, self._state.mesh, emit)

        def relay(event: Event) -> None:
            emit(event, list(own.read()))
            if self._abort:
                raise RunnerError(self._abort)

        own = self._local.exchange(self._exchange.state)
        own.assign(self._assigned(location))
        ended = self._local.apply(self._locations[location], Channel(own, relay, self._channel.lock))
        emit(None, list(own.read()))
        return Outcome(ended)

    def _must_stop(self, last_output: float | None = None) -> str:
        return self._abort or self._local.process.must_stop(last_output)

    def _receive(self, location: str, event: Event | None, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry["event"] == self._THROUGH:
                self._through.add(entry["host"])
                self._proven.update(self._exchange.assigned[entry["host"]])
            elif entry["event"] == "applying" and entry["role"] not in self._control_plane:
                self._begun.add(entry["host"])
            # A host is complete only once it is mapped.
            if entry["event"] != self._THROUGH or entry["host"] not in self._cells:
                self._exchange.add(entry)
        if event:
            if event.failed and not event.ignore_errors:
                self._failed[event.host] = event.kind
            self._forward(event)

    def _conclude(self, location: str, outcome: Outcome) -> Exit:
        open_hosts = [host for host in self._locations[location] if host not in self._through]
        self._unmapped += [host for host in self._locations[location] if host in self._through and host in self._cells]
        if outcome.incomplete:
            # Any role may have begun, so none may get its old record back.
            for host in open_hosts:
                for role in self._exchange.assigned[host]:
                    entry = {"event": "applying", "host": host, "role": role, "place": "", "digests": {}, "whole": True}
                    self._exchange.add(entry)
        if outcome.error:
            self._give_up([host for host in open_hosts if host not in self._failed], outcome.error)
        if outcome.left:
            self._warn(outcome.left.warning(self._state.mesh))
        return outcome.exit

    def _warn(self, text: str) -> None:
        self._forward(Event("verbose", output=[f"[WARNING]: {text}"]))

    def _give_up(self, hosts: Iterable[str], why: str) -> None:
        for host in hosts:
            output = [f"fatal: [{host}]: UNREACHABLE! {why}"]
            self._forward(Event(UNREACHABLE, host, "Run on the execution node", message=why, output=output))

    def _forward(self, event: Event) -> None:
        try:
            self._channel.on_event(event)
        except RunnerError as error:
            self._abort = self._abort or str(error)
