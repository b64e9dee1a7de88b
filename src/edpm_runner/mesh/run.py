"""One run across the controller and the execution nodes, which looks like one Ansible to the engine."""

from __future__ import annotations

import functools
import queue
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ..errors import RunnerError
from ..exchange import Exchange
from ..executor import LocalExecutor
from ..playbooks import CELLS
from ..process import FAILURES, Event, Exit
from ..state import State
from . import cargo, tickets
from .link import Mesh
from .remote import Ending, Entries, RemoteJob

# A place is a node's name, or this for the controller.
_HERE = ""


class MeshRun:
    def __init__(
        self, local: LocalExecutor, state: State, exchange: Exchange, on_event: Callable[[Event], None], lock: Path
    ) -> None:
        self._local, self._state, self._exchange, self._on_event, self._lock = local, state, exchange, on_event, lock
        self._tickets = state.tickets
        self._places: dict[str, list[str]] = defaultdict(list)
        self._roles_at: dict[str, set[str]] = defaultdict(set)
        self._cargoes: dict[str, cargo.Cargo] = {}
        # The nodes' hosts whose cell steps the controller does.
        self._cells: dict[str, None] = {}
        self._left_out: list[tuple[list[str], str]] = []
        # Hosts on which a role has begun, hosts that are through all that their place does, and hosts that failed.
        self._begun: set[str] = set()
        self._through: set[str] = set()
        self._failed: dict[str, str] = {}
        # The roles with which some host is through.
        self._proven = {CELLS}
        self._unmapped: list[str] = []
        self._news: queue.Queue[Callable[[], None]] = queue.Queue()
        self._abort = ""

    def prepare(self, nodes: Mapping[str, str]) -> None:
        """nodes maps each host to its place. Touches no host, and raises RunnerError on bad input."""
        blocked = self._blocked(nodes)
        for host, node in nodes.items():
            if not re.fullmatch(r"[\w.@:-]*", node, re.ASCII):
                raise RunnerError(f"{host}: edpm_execution_node is {node!r}, which is not the id of a Receptor node.")
            roles = self._exchange.assigned[host]
            if host not in blocked and (not node or list(roles) != [CELLS]):
                self._places[node].append(host)
                self._roles_at[node].update(roles)
            if host not in blocked and node and CELLS in roles:
                self._cells[host] = None
            if node and list(roles) == [CELLS] and host not in blocked:
                self._unmapped.append(host)
        if remote := [node for node in self._places if node != _HERE]:
            self._probe(remote)
        if due := {
            node: {host: self._exchange.assigned[host] for host in hosts}
            for node, hosts in self._places.items()
            if node != _HERE
        }:
            self._cargoes = cargo.pack(self._local, due, len(self._places))

    def carry_out(self) -> Exit:
        for hosts, why in self._left_out:
            self._give_up(hosts, why)
        if (registered := self._cell_step("register", list(self._cells))).status:
            return registered
        with tickets.kept(self._tickets, self._lock, self._local.scratch):
            exits = self._roll_out()
        stopped = self._abort or next((ended.stopped for ended in exits if ended.stopped), "")
        return Exit(max([bool(stopped), *(ended.status for ended in exits)]), stopped)

    def _blocked(self, hosts: Mapping[str, str]) -> set[str]:
        """The hosts on which a job of an earlier run may still be at work."""
        if not self._local.playbook.roles:
            tickets.require_none_on(self._state, hosts, self._lock.name)
            return set()
        for ticket in tickets.clear_old(self._state, self._lock.name):
            self._left_out.append(([host for host in ticket.hosts if host in hosts], ticket.warning(self._tickets)))
        return {host for blocked, _ in self._left_out for host in blocked}

    def _probe(self, nodes: Sequence[str]) -> None:
        self._mesh = Mesh.from_environment(self._local.configuration.environment, self._local.configuration.directory)
        self._mesh.check()
        with ThreadPoolExecutor(len(nodes)) as pool:
            causes = list(pool.map(self._mesh.probe, nodes))
        for node, cause in zip(nodes, causes, strict=True):
            if cause:
                hosts = self._places.pop(node)
                self._left_out.append((hosts, f"The execution node {node} cannot be reached: {cause}."))
                for host in hosts:
                    self._cells.pop(host, None)

    def _cell_step(self, step: str, hosts: Sequence[str]) -> Exit:
        """The cells are one for the whole fleet, and their databases' passwords are no node's business."""
        return self._local.step(step, hosts, self._exchange, self._on_event, self._lock) if hosts else Exit(0)

    def _roll_out(self) -> list[Exit]:
        """Each role is tried in one place, until a canary is through with it. Then all the others may run it."""
        waiting, running, exits = list(self._places), set(), []

        def end(place: str, future: Future[Ending]) -> None:
            running.discard(place)
            exits.append(self._conclude(place, future.result()))

        def announce(place: str, future: Future[Ending]) -> None:
            self._news.put(functools.partial(end, place, future))

        with ThreadPoolExecutor(len(waiting) or 1) as pool:
            try:
                while waiting or running or self._unmapped:
                    if waiting and (why := self._must_stop()):
                        exits.append(Exit(1, why))
                        waiting.clear()
                    if waiting and not self._is_trying(running) and self._canary_failed():
                        waiting.clear()
                    while (place := self._next(waiting, running)) is not None:
                        waiting.remove(place)
                        running.add(place)
                        pool.submit(self._run_at, place).add_done_callback(functools.partial(announce, place))
                    # The controller runs one Ansible at a time.
                    if self._unmapped and _HERE not in running:
                        hosts, self._unmapped, why = self._unmapped, [], self._must_stop()
                        exits.append(Exit(1, why) if why else self._cell_step("map", hosts))
                    if running:
                        self._news.get()()
            except BaseException:
                self._abort = "The run met an error."
                raise
        return exits

    def _next(self, waiting: Sequence[str], running: Iterable[str]) -> str | None:
        trying = self._is_trying(running)
        return next((place for place in waiting if not (trying and self._is_trying([place]))), None)

    def _is_trying(self, places: Iterable[str]) -> bool:
        """Whether one of the places has a role to run with which no host is through yet."""
        return self._local.others_follow and any(self._roles_at[place] - self._proven for place in places)

    def _canary_failed(self) -> bool:
        """A host that goes silent once it has taken a change may have been cut off by it."""
        return any(
            (how == "runner_on_failed" or host in self._begun)
            and not self._proven.issuperset(self._exchange.assigned.get(host, ()))
            for host, how in self._failed.items()
        )

    def _run_at(self, place: str) -> Ending:
        """In a thread of its own. The engine hears of it only through the queue."""

        def emit(event: Event | None, entries: Entries) -> None:
            self._news.put(functools.partial(self._hear, place, event, entries))

        if place != _HERE:
            job = RemoteJob(self._mesh, place, self._cargoes[place], self._local, self._must_stop)
            return job.run(self._lock.name, self._tickets, emit)

        def relay(event: Event) -> None:
            emit(event, list(own.news()))
            if self._abort:
                raise RunnerError(self._abort)

        own = self._local.exchange()
        own.assign({host: self._exchange.assigned[host] for host in self._places[place]})
        ended = self._local.apply(self._places[place], own, relay, self._lock)
        emit(None, list(own.news()))
        return Ending(ended)

    def _must_stop(self, last_output: float | None = None) -> str:
        return self._abort or self._local.overdue(last_output)

    def _hear(self, place: str, event: Event | None, entries: Entries) -> None:
        for entry in entries:
            if entry["event"] == "complete":
                self._through.add(entry["host"])
                self._proven.update(self._exchange.assigned[entry["host"]])
            elif entry["event"] == "applying" and entry["role"] != CELLS:
                self._begun.add(entry["host"])
            # A host is complete only once it is mapped.
            if entry["event"] != "complete" or entry["host"] not in self._cells:
                self._exchange.add(entry)
        if event:
            if event["event"] in FAILURES and not event.get("ignore_errors"):
                self._failed[event.get("host", "")] = event["event"]
            self._tell(event)

    def _conclude(self, place: str, ending: Ending) -> Exit:
        open_hosts = [host for host in self._places[place] if host not in self._through]
        self._unmapped += [host for host in self._places[place] if host in self._through and host in self._cells]
        if ending.blind:
            # Any role may have begun, so none may get its old record back.
            for host in open_hosts:
                for role in self._exchange.assigned[host]:
                    entry = {"event": "applying", "host": host, "role": role, "place": "", "digests": {}, "whole": True}
                    self._exchange.add(entry)
        if ending.trouble:
            self._give_up([host for host in open_hosts if host not in self._failed], ending.trouble)
        if ending.left:
            self._say("verbose", output=[f"[WARNING]: {ending.left.warning(self._tickets)}"])
        return ending.exit

    def _give_up(self, hosts: Iterable[str], why: str) -> None:
        for host in hosts:
            output = [f"fatal: [{host}]: UNREACHABLE! {why}"]
            self._say("runner_on_unreachable", host=host, task="Run on the execution node", message=why, output=output)

    def _say(self, kind: str, **fields: object) -> None:
        self._tell({"event": kind, "changed": False, "message": "", "warnings": [], **fields})

    def _tell(self, event: Event) -> None:
        try:
            self._on_event(event)
        except RunnerError as error:
            self._abort = self._abort or str(error)
