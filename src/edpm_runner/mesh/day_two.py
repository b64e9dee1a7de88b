"""A day-two playbook in parts: first on the controller's own hosts, then on one node after the other."""

from collections.abc import Iterable, Mapping, Sequence

from ..core.errors import RunnerError
from ..execution.events import Event
from ..execution.exchange import Entry
from ..execution.executor import Channel, LocalExecutor
from ..execution.process import Exit
from ..state.directory import State
from .remote import Outcome
from .run import MeshRun


class DayTwoRun(MeshRun):
    """No part follows one that failed, unless the playbook only reads."""

    _THROUGH = "finish"

    def __init__(self, local: LocalExecutor, state: State, channel: Channel) -> None:
        super().__init__(local, state, channel)
        local.in_parts = True
        self._playbook, self._control_plane = local.job.playbook, set()
        self._hosts: list[str] = []
        self._reports: list[Entry] = []
        # Why a host's node gave no answer.
        self._lost: dict[str, str] = {}
        self._part_failed = False

    def prepare(self, nodes: Mapping[str, str]) -> None:
        self._hosts = list(nodes)
        # The controller's part goes first, since the inputs of all the others are checked here.
        super().prepare(dict(sorted(nodes.items(), key=lambda item: bool(item[1]))))
        if self._playbook.forgets:
            self._cells = {host: None for host, node in nodes.items() if node}

    def execute(self) -> Exit:
        for warning in (warning for each in self._payloads.values() for warning in each.warnings):
            self._warn(warning)
        ended = super().execute()
        if not self._playbook.read_only or ended.stopped:
            return ended
        question = {"hosts": self._hosts, "parts": self._reports, "lost": self._lost}
        try:
            answer = self._local.ask("merge", self._hosts[0], question)
        except RunnerError as error:
            return Exit(1, str(error))
        for entry in answer["journal"]:
            self._exchange.add(entry)
        return Exit(1, answer["unwritten"]) if "unwritten" in answer else ended

    def _cell_step(self, step: str, hosts: Sequence[str]) -> Exit:
        """No cell is registered. Where a deployment maps a node's hosts, those that were removed are unmapped."""
        return super()._cell_step("unmap", hosts) if step == "map" else Exit(0)

    def _is_trying(self, locations: Iterable[str]) -> bool:
        """So that each part runs alone."""
        return bool(list(locations))

    def _is_halted(self) -> bool:
        return not self._playbook.read_only and (self._part_failed or bool(self._lost))

    def _receive(self, location: str, event: Event | None, entries: Sequence[Entry]) -> None:
        self._reports += [entry["report"] for entry in entries if entry["event"] == "report"]
        super()._receive(location, event, entries)

    def _conclude(self, location: str, outcome: Outcome) -> Exit:
        self._part_failed |= bool(outcome.exit.status) or not self._through.issuperset(self._locations[location])
        return super()._conclude(location, outcome)

    def _give_up(self, hosts: Iterable[str], why: str) -> None:
        self._lost |= (lost := dict.fromkeys(hosts, why))
        super()._give_up(lost, why)
