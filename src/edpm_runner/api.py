"""What the command does, for Python programs."""

import contextlib
import dataclasses
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from .core.catalog import Catalog
from .core.errors import RunnerError
from .core.model import HostStatus, Listener, Report, Request, Run, RunDetails
from .execution import input_files, pipes
from .execution.configuration import Configuration
from .execution.executor import Job
from .run import engine
from .run.dispatch import Dispatch
from .state import history
from .state.directory import State

DEFAULT_KEEP = 20


class Runner:
    """keep is how many runs of each outcome the history holds. Every method may raise RunnerError."""

    def __init__(self, state_dir: Path | str | None = None, *, keep: int | None = None) -> None:
        self._state = State(state_dir)
        self._keep = _keep_setting() if keep is None else keep
        self._cancelled = threading.Event()

    def plan(self, request: Request) -> Report:
        """Which hosts would run, and why. Connects to none."""
        return self._perform(request, lambda executor: engine.plan(executor, self._state), running=False)

    def run(self, request: Request, listener: Listener | None = None) -> Report:
        """Run the hosts that are pending. Their failures are in the report, and raise nothing."""

        def run(executor: Dispatch) -> Report:
            # Beforehand, so that it makes room on a full disk and never removes the run that is being reported.
            self.prune()
            return engine.run(executor, self._state, listener or (lambda _: None))

        return self._perform(request, run, running=True)

    def cancel(self) -> None:
        """Stop the plan or run in progress. Call it from another thread or a signal handler."""
        self._cancelled.set()

    def status(self) -> dict[str, HostStatus]:
        with self._state.transaction() as db:
            return history.statuses(db, self._state)

    def history(self) -> list[Run]:
        """The newest run first."""
        with self._state.transaction() as db:
            return history.runs(db, self._state)

    def logs(self, run: str = "last") -> RunDetails:
        with self._state.transaction() as db:
            found = history.find(db, self._state, run)
            path = self._state.log_of(found.run_id)
            output = path.read_text("utf-8", "replace") if path.exists() else ""
            return RunDetails(found, history.results(db, self._state, found.run_id), output)

    def preserve(self, run: str, preserved: bool = True) -> None:
        with self._state.transaction() as db:
            history.preserve(db, history.find(db, self._state, run).run_id, preserved)

    def prune(self, *, keep: int | None = None, older_than: float | None = None) -> list[str]:
        """Remove old runs and their logs, and return their ids. The hosts' records stay."""
        keep = self._keep if keep is None else keep
        with contextlib.suppress(RunnerError), self._state.transaction() as db:
            return history.prune(db, self._state, keep, older_than)
        # The logs did not free enough of a full disk. Any other error comes again.
        with self._state.transaction(journal="MEMORY") as db:
            return history.prune(db, self._state, keep, older_than)

    def _perform(self, request: Request, action: Callable[[Dispatch], Report], *, running: bool) -> Report:
        configuration = Configuration.of(request.ansible)
        playbook = Catalog(configuration.collections()[0]).find(request.playbook, configuration.directory)
        key_file = self._state.key_file()
        try:
            with (
                pipes.buffered(request, configuration) as request,
                tempfile.TemporaryDirectory(prefix="edpm-runner-", ignore_cleanup_errors=True) as scratch,
            ):
                job = Job(request, playbook, configuration, Path(scratch), key_file, self._cancelled)
                executor = Dispatch(job, self._state, running=running)
                input_files.check(request, configuration)
                report = action(executor)
        except OSError as error:
            raise RunnerError(f"Cannot use a temporary directory: {error}. Free some space, or set TMPDIR.") from None
        finally:
            self._cancelled.clear()
        if executor.refusal:
            raise executor.refusal
        return dataclasses.replace(report, warnings=[*configuration.shadow_warning(), *report.warnings])


def _keep_setting() -> int:
    text = os.environ.get("EDPM_RUNNER_KEEP", "").strip() or str(DEFAULT_KEEP)
    if not text.isdecimal():
        raise RunnerError(f"EDPM_RUNNER_KEEP is {text!r}, and must be a number of runs.")
    return int(text)
