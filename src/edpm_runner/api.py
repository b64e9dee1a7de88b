"""What the command does, for Python programs."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import engine, history, playbooks, saved_files
from .configuration import Configuration
from .dispatch import Dispatch
from .errors import RunnerError
from .executor import LocalExecutor
from .history import HostStatus, Run
from .model import AnsibleOptions, HostReport, Listener, Report, Request
from .state import State, default_folder

DEFAULT_KEEP = 20


@dataclass(frozen=True)
class RunDetails:
    run: Run
    hosts: dict[str, HostReport]
    output: str


def configuration_for(options: AnsibleOptions) -> Configuration:
    try:
        return Configuration({**os.environ, **options.environment}, (options.directory or Path.cwd()).absolute())
    except OSError as error:
        raise RunnerError(f"Cannot work in {options.directory or 'the working folder'}: {error.strerror}.") from None


class Runner:
    """keep is how many runs of each outcome the history holds. Every method may raise RunnerError."""

    def __init__(self, state_dir: Path | str | None = None, *, keep: int | None = None) -> None:
        self._state = State(Path(state_dir) if state_dir else default_folder())
        self._keep = _keep_setting() if keep is None else keep
        self._cancelled = threading.Event()

    def plan(self, request: Request) -> Report:
        """Which hosts would run, and why. Connects to none."""
        with self._job(request, None) as (job, warnings):
            report = engine.plan(job)
        return dataclasses.replace(report, warnings=[*warnings, *report.warnings])

    def run(self, request: Request, listener: Listener | None = None) -> Report:
        """Run the hosts that are pending. Their failures are in the report, and raise nothing."""
        with self._job(request, listener or _ignore) as (job, warnings):
            # Beforehand, so that it makes room on a full disk and never removes the run that is being reported.
            self.prune(keep=self._keep)
            report = engine.run(job)
        return dataclasses.replace(report, warnings=[*warnings, *report.warnings])

    def cancel(self) -> None:
        """Stop the plan or run in progress. Call it from another thread or a signal handler."""
        self._cancelled.set()

    def status(self) -> dict[str, HostStatus]:
        with self._state.transaction() as db:
            return history.statuses(db)

    def history(self) -> list[Run]:
        """The newest run first."""
        with self._state.transaction() as db:
            return history.runs(db, self._state)

    def logs(self, run: str = "last") -> RunDetails:
        with self._state.transaction() as db:
            found = history.find(db, self._state, run)
            path = self._state.log_of(found.run_id)
            output = path.read_text("utf-8", "replace") if path.exists() else ""
            return RunDetails(found, history.results(db, found.run_id), output)

    def preserve(self, run: str, preserved: bool = True) -> None:
        with self._state.transaction() as db:
            history.preserve(db, history.find(db, self._state, run).run_id, preserved)

    def prune(self, *, keep: int | None = None, older_than: float | None = None) -> list[str]:
        """Remove old runs and their logs, and return their ids. The hosts' records stay."""
        with self._state.transaction() as db:
            return history.prune(db, self._state, self._keep if keep is None else keep, older_than)

    @contextlib.contextmanager
    def _job(self, request: Request, listener: Listener | None) -> Iterator[tuple[engine.Job, list[str]]]:
        configuration = configuration_for(request.ansible)
        playbook = playbooks.find(request.playbook, configuration.directory, configuration.collections()[0])
        key_file = self._state.key_file()
        try:
            with tempfile.TemporaryDirectory(prefix="edpm-runner-", ignore_cleanup_errors=True) as folder:
                scratch, cancelled = Path(folder), self._cancelled
                local = LocalExecutor(
                    request, playbook, configuration, scratch=scratch, key_file=key_file, cancelled=cancelled
                )
                executor = Dispatch(local, self._state, running=listener is not None)
                job = engine.Job(request, playbook, self._state, executor, scratch, listener or _ignore, cancelled)
                with saved_files.checked(request, configuration):
                    yield job, configuration.shadow_warning()
                if executor.refusal:
                    raise executor.refusal
        except OSError as error:
            raise RunnerError(
                f"Cannot work in the temporary folder: {error}. Free some space, or set TMPDIR."
            ) from None
        finally:
            self._cancelled.clear()


def _ignore(progress: object) -> None:
    pass


def _keep_setting() -> int:
    text = os.environ.get("EDPM_RUNNER_KEEP", "").strip() or str(DEFAULT_KEEP)
    if not text.isdecimal():
        raise RunnerError(f"EDPM_RUNNER_KEEP is {text!r}, and must be a number of runs.")
    return int(text)
