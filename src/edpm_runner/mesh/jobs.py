"""A file for each job on a node, from before it can start until the node says that it is gone."""

import contextlib
import dataclasses
import fcntl
import json
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import RunnerError, some
from ..state.directory import State, make_directory, write
from .client import Mesh, NodeError

FORMAT = 1
# It loads nothing unless its input closes with no word from the runner.
_WATCHER = f"import sys\nif not sys.stdin.read():\n from {__name__} import after_a_kill\n after_a_kill(*sys.argv[1:])"


@dataclass(frozen=True)
class JobRecord:
    run_id: str
    node: str
    unit: str
    hosts: Sequence[str]
    mesh: Mesh

    def path(self, directory: Path) -> Path:
        return directory / f"{self.run_id}-{self.unit}.json"

    def warning(self, directory: Path) -> str:
        return (
            f"The execution node {self.node} does not answer, and may still be running a job of run {self.run_id} "
            f"on {some(self.hosts)}. Bring it back. If it is off for certain, remove {self.path(directory)}."
        )

    def save(self, directory: Path) -> None:
        make_directory(directory)
        write(self.path(directory), json.dumps({"format": FORMAT, "ticket": dataclasses.asdict(self)}))

    def clear(self, directory: Path) -> bool:
        """End the job and remove it from its node. False if the node did not confirm that."""
        try:
            self.mesh.release(self.node, self.unit)
        except NodeError:
            return False
        self.path(directory).unlink(missing_ok=True)
        return True


def load(directory: Path) -> Iterator[JobRecord]:
    for path in sorted(directory.glob("*.json")):
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise RunnerError(f"{path} has format {stored['format']}, from a newer edpm-runner. Upgrade this one.")
            yield JobRecord(**{**stored["ticket"], "mesh": Mesh(**stored["ticket"]["mesh"])})
        except FileNotFoundError:
            continue
        except (ValueError, TypeError, KeyError):
            raise RunnerError(f"{path} is damaged. Remove it once no execution node runs a job.") from None


def clear_all(directory: Path, jobs: Sequence[JobRecord]) -> list[JobRecord]:
    """Returns those that are left."""
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        cleared = list(pool.map(lambda job: job.clear(directory), jobs))
    return [job for job, gone in zip(jobs, cleared, strict=True) if not gone]


def clear_old(state: State, run_id: str = "") -> list[JobRecord]:
    """End the jobs that ended runs left, and return those that stay. run_id is the caller's, which may be reused."""
    with state.errors_explained():
        found = list(load(state.mesh))
    with state.transaction():
        old = [job for job in found if job.run_id == run_id or not state.is_alive(job.run_id)]
    return clear_all(state.mesh, old)


def require_none_on(state: State, hosts: Collection[str], run_id: str = "") -> None:
    """For a playbook that picks its hosts itself, so that none can be left out."""
    for job in clear_old(state, run_id):
        if any(host in hosts for host in job.hosts):
            raise RunnerError(f"{job.warning(state.mesh)} No host was touched.")


@contextlib.contextmanager
def watched(directory: Path, lock: Path, scratch: Path) -> Iterator[None]:
    """If this process is killed meanwhile, another ends the run's jobs, and keeps its hosts claimed until then."""
    with lock.open("r+b") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        watcher = subprocess.Popen(
            [sys.executable, "-P", "-c", _WATCHER, directory, lock.name, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
    word = b""
    try:
        yield
        word = b"ended"
    finally:
        watcher.communicate(word)


def after_a_kill(directory: str, run_id: str, scratch: str) -> None:
    clear_all(Path(directory), [job for job in load(Path(directory)) if job.run_id == run_id])
    shutil.rmtree(scratch, ignore_errors=True)
