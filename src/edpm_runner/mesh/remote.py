"""One job on one node, as the controller sees it."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ansible_runner.streaming import Processor

from ..execution.events import Event
from ..execution.exchange import Entry
from ..execution.executor import LocalExecutor
from ..execution.process import Exit, RawEvent
from . import END
from .client import WORK_TYPE, Mesh, NodeError
from .jobs import JobRecord
from .payload import Payload

# Takes an event, if there is one, and the journal's entries that came with it.
Emit = Callable[[Event | None, Sequence[Entry]], None]


@dataclass(frozen=True)
class Outcome:
    exit: Exit
    # Why the hosts that have no result yet will get none.
    error: str = ""
    # Whether the node may have done more than its journal told.
    incomplete: bool = False
    # The job, if the node did not confirm that it is gone.
    left: JobRecord | None = None


class RemoteJob:
    """must_stop is given the time of the last output, and returns a reason or nothing."""

    def __init__(
        self, mesh: Mesh, node: str, payload: Payload, local: LocalExecutor, must_stop: Callable[[float], str]
    ) -> None:
        self._mesh, self._node, self._payload, self._local, self._must_stop = mesh, node, payload, local, must_stop
        self._record: JobRecord | None = None
        self._end: RawEvent | None = None
        self._entries, self._damaged = 0, False
        self._stopped = self._stray = ""
        self._last_output = time.monotonic()

    def run(self, run_id: str, records: Path, emit: Emit) -> Outcome:
        def note(unit: str) -> None:
            self._record = JobRecord(run_id, self._node, unit, list(self._payload.expected), self._mesh)
            self._record.save(records)

        cause, self._last_output = "", time.monotonic()
        try:
            self._mesh.submit(self._node, self._payload.job, note)
            self._follow(emit)
        except NodeError as error:
            cause = str(error)
        left = self._record if self._record and not self._record.clear(records) else None
        name = f"The execution node {self._node}"
        if self._damaged:
            lost = f"{name} lost a part of the job's journal. See that its directory has room."
            return Outcome(Exit(1, self._stopped), lost, incomplete=True, left=left)
        if self._end and (refusal := self._end.get("refusal")):
            return Outcome(Exit(0), f"{name} refused the job: {refusal}", left=left)
        if self._end and not (self._end["stopped"] and not self._stopped):
            return Outcome(Exit(self._end["rc"], self._stopped if self._end["rc"] else ""), left=left)
        if self._stopped:
            return Outcome(Exit(1, self._stopped), incomplete=True, left=left)
        if not self._record:
            return Outcome(Exit(0), f"{name} took no job of the work type {WORK_TYPE}: {cause}.")
        cause = "its job was stopped there" if self._end else cause or self._stray or "its output broke off"
        return Outcome(Exit(0), f"{name} was lost during the run: {cause}.", incomplete=not self._end, left=left)

    def _follow(self, emit: Emit) -> None:
        def handle(event: RawEvent) -> bool:
            self._last_output = time.monotonic()
            whole = [entry for entry in event["journal"] if entry["event"] != "torn"]
            self._entries += len(whole)
            self._damaged |= self._entries != event["entries"]
            # With a gap in the journal, nothing later in it may earn a host a record.
            entries = [] if self._damaged else [new for entry in whole for new in self._payload.translated(entry)]
            if event["event"] == END:
                self._end = event
            emit(None if self._end else redact(event), entries)
            return False  # so that ansible-runner stores no event

        assert self._record
        redact, directory = self._local.event_redactor(), tempfile.mkdtemp(dir=self._local.job.scratch)
        with self._mesh.results(self._node, self._record.unit) as stream:
            self._stream: IO[bytes] = stream
            Processor(self, event_handler=handle, private_data_dir=directory, quiet=True).run()

    def readline(self) -> bytes:
        """For the Processor. The node sends a line every few seconds, so this is also where a job is stopped."""
        assert self._record
        while True:
            try:
                line = self._stream.readline()
            except TimeoutError:
                raise NodeError(f"it was silent for {self._mesh.timeout} s") from None
            if not line.endswith(b"\n"):
                return b""
            if not _is_object(line):
                # Receptor mixes the worker's standard error into its output.
                self._stray = f"its worker said {line.decode(errors='replace').strip()[:300]!r}"
                continue
            if not self._stopped and (why := self._must_stop(self._last_output)):
                self._stopped = why
                self._mesh.cancel(self._node, self._record.unit)
            return line


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False
