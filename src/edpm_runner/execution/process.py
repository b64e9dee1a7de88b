"""One run of ansible-playbook through ansible-runner, which leaves no option, secret or process behind."""

import contextlib
import os
import queue
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ansible_runner
from ansible_runner.config.command import CommandConfig

from ..core.errors import RunnerError
from ..core.model import AnsibleOptions
from .configuration import Configuration
from .supervisor import STOPPED, Supervisor

# As ansible-runner gives it.
RawEvent = Mapping[str, Any]
# An unforeseen prompt gets an empty answer, so that Ansible fails and does not hang.
_ANY_PROMPT = r"^(Vault|SSH|BECOME) password[^\n]*: $"


@dataclass(frozen=True)
class Exit:
    status: int
    # Why the runner ended Ansible, if it did.
    stopped: str = ""


class AnsibleProcess:
    def __init__(
        self, options: AnsibleOptions, configuration: Configuration, scratch: Path, cancelled: threading.Event
    ) -> None:
        self._options, self._configuration, self._scratch, self._cancelled = options, configuration, scratch, cancelled
        self._began = self._last_output = time.monotonic()
        self._supervisor = Supervisor(scratch)
        self._stopped = ""

    def run(
        self, arguments: Sequence[str], exchange: Path, on_event: Callable[[RawEvent], None], lock: Path | None = None
    ) -> Exit:
        """on_event may raise RunnerError to end the run."""

        def handle(event: RawEvent) -> bool:
            self._last_output = time.monotonic()
            events.put(event)
            return False  # so that ansible-runner stores no event

        self._last_output = time.monotonic()
        self._supervisor.arm()
        config = self._prepare(arguments, exchange, lock)
        self._tick()
        # pexpect gives up on a reader that stalls, as under a pager, so it gets a thread that never does.
        events: queue.SimpleQueue[RawEvent | None] = queue.SimpleQueue()
        with _discarded(Path(config.artifact_dir) / "command"), ThreadPoolExecutor(1) as pool:
            running = pool.submit(ansible_runner.Runner(config, event_handler=handle, cancel_callback=self._tick).run)
            running.add_done_callback(lambda _: events.put(None))
            try:
                while (event := events.get()) is not None:
                    try:
                        on_event(event)
                    except RunnerError as error:
                        self._stop(str(error))
            finally:
                self._supervisor.stop_and_wait()
        _, status = running.result()
        if status in (None, STOPPED):
            return Exit(STOPPED, self._stopped or "Ansible was killed from outside.")
        return Exit(status, self._stopped if status else "")

    def must_stop(self, last_output: float | None = None) -> str:
        """Why an Ansible of this run must stop now, if it must."""
        now, options = time.monotonic(), self._options
        if self._cancelled.is_set():
            return "The run was interrupted."
        if options.timeout and now - self._began > options.timeout:
            return f"The run took longer than its limit of {options.timeout:g} s."
        if options.idle_timeout and now - (last_output or now) > options.idle_timeout:
            return f"Ansible printed nothing for {options.idle_timeout:g} s, which is the limit."
        return ""

    def seconds_left(self) -> float | None:
        timeout = self._options.timeout
        return self._began + timeout - time.monotonic() if timeout else None

    def _prepare(self, arguments: Sequence[str], exchange: Path, lock: Path | None) -> Any:
        options, inherited = self._options, self._configuration.environment
        answers = {f"^{re.escape(prompt)}[^\\n]* $": answer for prompt, answer in options.passwords.items()}
        config = CommandConfig(
            private_data_dir=tempfile.mkdtemp(dir=self._scratch),
            host_cwd=str(self._configuration.directory),
            envvars={
                **inherited,
                **self._configuration.for_ansible(self._scratch),
                "EDPM_RUNNER_EXCHANGE": str(exchange),
            },
            passwords={**answers, _ANY_PROMPT: ""},
            fact_cache_type="",
            quiet=True,
        )
        command = [ansible_playbook(), *options.arguments, *arguments]
        command += [f"--inventory={source}" for source in options.inventory]
        command += [f"--extra-vars={text}" for text in options.extra_vars]
        config.prepare_run_command(sys.executable, self._supervisor.arguments(lock) + command)
        config.pexpect_timeout, config.suppress_output_file = 0.1, True
        # ansible-runner turns host key checking off, whatever ansible.cfg says.
        if "ANSIBLE_HOST_KEY_CHECKING" not in inherited:
            del config.env["ANSIBLE_HOST_KEY_CHECKING"]
        return config

    def _tick(self) -> bool:
        if why := self.must_stop(self._last_output):
            self._stop(why)
        # ansible-runner's own way to cancel is a SIGKILL that misses Ansible's workers.
        return False

    def _stop(self, why: str) -> None:
        self._stopped = self._stopped or why
        self._supervisor.stop()


def ansible_playbook() -> str:
    beside = Path(sys.executable).with_name("ansible-playbook")
    if found := str(beside) if beside.exists() else shutil.which("ansible-playbook"):
        return found
    raise RunnerError("ansible-playbook is not on PATH. Install ansible-core.")


@contextlib.contextmanager
def _discarded(path: Path) -> Iterator[None]:
    """ansible-runner writes the command line and the whole environment to this file. A pipe keeps them off the disk."""
    os.mkfifo(path, 0o600)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    writer = os.open(path, os.O_WRONLY)
    os.set_blocking(reader, True)

    def drain() -> None:
        with open(reader, "rb") as pipe:
            pipe.read()

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.close(writer)
        thread.join()
