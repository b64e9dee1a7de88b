"""A node's side of a job: ansible-runner's worker, in a directory that ends with the job."""

import contextlib
import fcntl
import importlib.metadata
import io
import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil
from ansible_runner.streaming import Worker

from ..core.errors import RunnerError
from ..execution.configuration import Configuration
from ..execution.exchange import Exchange
from ..execution.process import RawEvent, ansible_playbook
from ..execution.supervisor import STOPPED, Supervisor
from . import END, FORMAT

_PREFIX = "edpm-node-"
_KEEPALIVE_SECONDS = 1
# The controller enforces the run's limits. The node does so a little later, for when the controller is lost.
_GRACE_SECONDS = 30
# All that the controller reads of an event. The rest holds tasks' arguments and results.
_EVENT = ("host", "task", "role", "resolved_role", "resolved_action", "ignore_errors")
_RESULT = ("changed", "complete", "failed", "msg", "stderr", "censored", "warnings", "changes", "restarts", "reloads")


class _Job(Worker):
    def __init__(self, directory: Path, stream: bytes) -> None:
        super().__init__(io.BytesIO(stream), keepalive_seconds=_KEEPALIVE_SECONDS, private_data_dir=str(directory))
        self._directory = directory
        self._exchange: Exchange | None = None
        self._entries = 0
        self._began = self._last_output = time.monotonic()
        self._limits: tuple[float | None, float | None] = (None, None)
        # Receptor, and the process through which it runs this one.
        self._parents = psutil.Process().parents()[:2]
        self._supervisor = Supervisor(directory)
        self._supervisor.arm()

    def stop(self, *_: object) -> None:
        self._supervisor.stop()

    def update_paths(self, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Turns the job into the options of ansible-runner."""
        job, directory, ours = kwargs.get("edpm", {}), self._directory, importlib.metadata.version("ansible-core")
        if job.get("format") != FORMAT:
            raise RunnerError("its edpm-runner does not match the controller's. Install the same version on both.")
        if job["ansible"] != ours:
            raise RunnerError(f"it has ansible-core {ours}, and the controller {job['ansible']}. Install that there.")
        self._unpack(job)
        self._limits = job["timeout"], job["idle_timeout"]
        environment = {
            **Configuration(os.environ, directory).for_ansible(directory),
            "ANSIBLE_COLLECTIONS_PATH": str(directory / "collections"),
            "ANSIBLE_LOCAL_TEMP": str(directory / "tmp"),
            "TMPDIR": str(directory / "tmp"),
            "EDPM_RUNNER_EXCHANGE": str(directory / "exchange"),
            "EDPM_RUNNER_FILES": str(directory / "files"),
        }
        # ansible-runner turns host key checking off, whatever ansible.cfg says.
        command = [] if "ANSIBLE_HOST_KEY_CHECKING" in os.environ else ["env", "-u", "ANSIBLE_HOST_KEY_CHECKING"]
        command += [sys.executable, *self._supervisor.arguments(directory / "lock")]
        command += [ansible_playbook(), *job["arguments"]]
        command += [f"--inventory={directory / name}" for name in ("hosts.yml", "defaults.yml")]
        (directory / "args").write_text(shlex.join(command))
        return {
            "envvars": environment,
            "settings": {"pexpect_timeout": 0.1, "suppress_output_file": True},
            "suppress_env_files": True,
            "fact_cache_type": "",
            "cancel_callback": self._tick,
        }

    def event_handler(self, event: RawEvent) -> None:
        if event.get("event") != "keepalive":
            self._last_output, data = time.monotonic(), event.get("event_data", {})
            slim = {key: data[key] for key in _EVENT if key in data}
            slim["res"] = {key: value for key, value in (data.get("res") or {}).items() if key in _RESULT}
            event = self._with_journal({"event": event["event"], "stdout": event.get("stdout", ""), "event_data": slim})
        super().event_handler(event)

    def status_handler(self, status: Mapping[str, Any], runner_config: object) -> None:
        """Not passed on, since it holds the node's environment."""

    def artifacts_handler(self, artifact_dir: str) -> None:
        """Not passed on, since the events have said it all."""

    def finished_callback(self, runner: Any) -> None:
        if runner is None:
            raise RunnerError("the job arrived damaged, or does not fit in the node's directory.")
        self._supervisor.stop_and_wait()
        stopped = runner.rc in (None, STOPPED)
        self.end(rc=STOPPED if stopped else runner.rc, stopped=stopped)

    def end(self, **fields: object) -> None:
        event = self._with_journal({"event": END, **fields})
        shutil.rmtree(self._directory, ignore_errors=True)
        super().event_handler(event)
        super().finished_callback(None)

    def _with_journal(self, event: RawEvent) -> dict[str, Any]:
        """ansible-runner's Processor drops an event that has no counter or uuid."""
        journal = list(self._exchange.read()) if self._exchange else []
        self._entries += len(journal)
        return {**event, "counter": 1, "uuid": 1, "journal": journal, "entries": self._entries}

    def _tick(self) -> bool:
        if not all(parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE for parent in self._parents):
            self.stop()
        for limit, since in zip(self._limits, (self._began, self._last_output), strict=True):
            if limit is not None and time.monotonic() - since > limit + _GRACE_SECONDS:
                self.stop()
        # ansible-runner's own way to cancel is a SIGKILL that misses Ansible's workers.
        return False

    def _unpack(self, job: Mapping[str, Any]) -> None:
        directory = self._directory
        (directory / "tmp").mkdir()
        (directory / "key").write_text(job["key"])
        (directory / "hosts.yml").write_text(job["inventory"], encoding="utf-8")
        unsafe = "".join(f"    {name}: {_literal(value)}\n" for name, value in job["defaults"].items())
        (directory / "defaults.yml").write_text(f"all:\n  vars:\n{unsafe or '    {}'}", encoding="utf-8")
        for name in job["folders"]:
            (directory / "files" / name.lstrip("/")).mkdir(parents=True, exist_ok=True)
        for name, text in job["files"].items():
            (path := directory / "files" / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        self._exchange = Exchange(directory / "exchange", directory / "key", job["roles"], job.get("state"))
        self._exchange.assign(job["due"])


def _literal(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return f"!unsafe {text}" if "{" in text else text


def work(parent: Path) -> int:
    """Run the job on standard input, in a new directory below parent."""
    stream = sys.stdin.buffer.read()
    _empty_spool()
    try:
        with _job_directory(parent) as directory:
            job = _Job(directory, stream)
            for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                signal.signal(number, job.stop)
            try:
                job.run()
            except RunnerError as error:
                job.end(refusal=str(error))
                return 1
    except OSError as error:
        raise RunnerError(f"Cannot work in {parent}: {error.strerror}.") from None
    return 0


def _empty_spool() -> None:
    """Receptor keeps the job in a file until the controller releases it, which a lost controller never does."""
    with contextlib.suppress(OSError):
        if (spool := Path("/proc/self/fd/0").readlink()).name == "stdin" and spool.with_name("status").exists():
            os.truncate(spool, 0)


@contextlib.contextmanager
def _job_directory(parent: Path) -> Iterator[Path]:
    """Also removes the directories of jobs that were killed."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (parent / f".{_PREFIX}lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        for old in parent.glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError), (old / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(old)
        directory = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent.absolute()))
        held = (directory / "lock").open("w+")
        fcntl.flock(held, fcntl.LOCK_SH)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        held.close()
