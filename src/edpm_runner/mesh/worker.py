"""A node's side of a job: ansible-runner's worker, in a folder that ends with the job."""

from __future__ import annotations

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

from ..configuration import Configuration
from ..errors import RunnerError
from ..exchange import Exchange
from ..guard import STOPPED, Guard
from ..process import ansible_playbook
from . import END, FORMAT

_PREFIX = "edpm-node-"
_KEEPALIVE_SECONDS = 1
# The controller enforces the run's limits. The node does so a little later, for when the controller is lost.
_GRACE_SECONDS = 30
# All that the controller reads of an event. The rest holds tasks' arguments and results.
_EVENT = ("host", "task", "role", "resolved_role", "resolved_action", "ignore_errors")
_RESULT = ("changed", "failed", "msg", "stderr", "censored", "warnings")


class _Job(Worker):
    def __init__(self, folder: Path, stream: bytes) -> None:
        super().__init__(io.BytesIO(stream), keepalive_seconds=_KEEPALIVE_SECONDS, private_data_dir=str(folder))
        self._folder = folder
        self._exchange: Exchange | None = None
        self._entries = 0
        self._began = self._last_output = time.monotonic()
        self._limits: tuple[float | None, float | None] = (None, None)
        # Receptor, and the process through which it runs this one.
        self._parents = psutil.Process().parents()[:2]
        self._guard = Guard(folder)
        self._guard.arm()

    def stop(self, *_: object) -> None:
        self._guard.stop()

    def update_paths(self, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Turns the job into the options of ansible-runner."""
        job, folder, ours = kwargs.get("edpm", {}), self._folder, importlib.metadata.version("ansible-core")
        if job.get("format") != FORMAT:
            raise RunnerError("its edpm-runner does not match the controller's. Install the same version on both.")
        if job["ansible"] != ours:
            raise RunnerError(f"it has ansible-core {ours}, and the controller {job['ansible']}. Install that there.")
        self._unpack(job)
        self._limits = job["timeout"], job["idle_timeout"]
        environment = {
            **Configuration(os.environ, folder).for_ansible(folder),
            "ANSIBLE_COLLECTIONS_PATH": str(folder / "collections"),
            "ANSIBLE_LOCAL_TEMP": str(folder / "tmp"),
            "TMPDIR": str(folder / "tmp"),
            "EDPM_RUNNER_EXCHANGE": str(folder / "exchange"),
            "EDPM_RUNNER_FILES": str(folder / "files"),
        }
        # ansible-runner turns host key checking off, whatever ansible.cfg says.
        command = [] if "ANSIBLE_HOST_KEY_CHECKING" in os.environ else ["env", "-u", "ANSIBLE_HOST_KEY_CHECKING"]
        command += [sys.executable, *self._guard.arguments(folder / "lock")]
        command += [ansible_playbook(), *job["arguments"]]
        command += [f"--inventory={folder / name}" for name in ("hosts.yml", "defaults.yml")]
        (folder / "args").write_text(shlex.join(command))
        return {
            "envvars": environment,
            "settings": {"pexpect_timeout": 0.1, "suppress_output_file": True},
            "suppress_env_files": True,
            "fact_cache_type": "",
            "cancel_callback": self._tick,
        }

    def event_handler(self, event: Mapping[str, Any]) -> None:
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
            raise RunnerError("the job arrived damaged, or does not fit in the node's folder.")
        self._guard.stop_and_wait()
        stopped = runner.rc in (None, STOPPED)
        self.end(rc=STOPPED if stopped else runner.rc, stopped=stopped)

    def end(self, **fields: object) -> None:
        event = self._with_journal({"event": END, **fields})
        shutil.rmtree(self._folder, ignore_errors=True)
        super().event_handler(event)
        super().finished_callback(None)

    def _with_journal(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """ansible-runner's Processor drops an event that has no counter or uuid."""
        journal = list(self._exchange.news()) if self._exchange else []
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
        folder = self._folder
        (folder / "tmp").mkdir()
        (folder / "key").write_text(job["key"])
        (folder / "hosts.yml").write_text(job["inventory"], encoding="utf-8")
        unsafe = "".join(f"    {name}: {_literal(value)}\n" for name, value in job["defaults"].items())
        (folder / "defaults.yml").write_text(f"all:\n  vars:\n{unsafe or '    {}'}", encoding="utf-8")
        for name in job["folders"]:
            (folder / "files" / name.lstrip("/")).mkdir(parents=True, exist_ok=True)
        for name, text in job["files"].items():
            (path := folder / "files" / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        self._exchange = Exchange(folder / "exchange", folder / "key", job["roles"])
        self._exchange.assign(job["due"])


def _literal(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return f"!unsafe {text}" if "{" in text else text


def work(parent: Path) -> int:
    """Run the job on standard input, in a new folder below parent."""
    stream = sys.stdin.buffer.read()
    _empty_spool()
    try:
        with _job_folder(parent) as folder:
            job = _Job(folder, stream)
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
def _job_folder(parent: Path) -> Iterator[Path]:
    """Also removes the folders of jobs that were killed."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (parent / f".{_PREFIX}lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        for old in parent.glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError), (old / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(old)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent.absolute()))
        held = (folder / "lock").open("w+")
        fcntl.flock(held, fcntl.LOCK_SH)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        held.close()
