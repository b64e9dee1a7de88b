"""A note in the state folder for each job on a node, from before it can start until the node says that it is gone."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..errors import RunnerError, some
from ..state import State
from .link import Mesh, NodeError

FORMAT = 1
# It loads nothing unless its input closes with no word from the runner.
_KEEPER = f"import sys\nif not sys.stdin.read():\n from {__name__} import after_a_kill\n after_a_kill(*sys.argv[1:])"


@dataclass(frozen=True)
class Ticket:
    run_id: str
    node: str
    unit: str
    hosts: Sequence[str]
    mesh: Mesh

    def path(self, folder: Path) -> Path:
        return folder / f"{self.run_id}-{self.unit}.json"

    def warning(self, folder: Path) -> str:
        return (
            f"The execution node {self.node} does not answer, and may still be running a job of run {self.run_id} "
            f"on {some(self.hosts)}. Bring it back. If it is off for certain, remove {self.path(folder)}."
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        staged = self.path(folder).with_suffix(".new")
        with staged.open("w") as file:
            json.dump({"format": FORMAT, "ticket": dataclasses.asdict(self)}, file)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(self.path(folder))
        for changed in (folder, folder.parent):
            handle = os.open(changed, os.O_RDONLY)
            os.fsync(handle)
            os.close(handle)

    def clear(self, folder: Path) -> bool:
        """End the job and remove it from its node. False if the node did not confirm that."""
        try:
            self.mesh.release(self.node, self.unit)
        except NodeError:
            return False
        self.path(folder).unlink(missing_ok=True)
        return True


def load(folder: Path) -> Iterator[Ticket]:
    for path in sorted(folder.glob("*.json")):
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise RunnerError(f"{path} has format {stored['format']}, from a newer edpm-runner. Upgrade this one.")
            yield Ticket(**{**stored["ticket"], "mesh": Mesh(**stored["ticket"]["mesh"])})
        except FileNotFoundError:
            continue
        except (ValueError, TypeError, KeyError):
            raise RunnerError(f"{path} is damaged. Remove it once no execution node runs a job.") from None


def clear_all(folder: Path, tickets: Sequence[Ticket]) -> list[Ticket]:
    """Returns those that are left."""
    with ThreadPoolExecutor(len(tickets) or 1) as pool:
        cleared = list(pool.map(lambda ticket: ticket.clear(folder), tickets))
    return [ticket for ticket, gone in zip(tickets, cleared, strict=True) if not gone]


def clear_old(state: State, run_id: str = "") -> list[Ticket]:
    """End the jobs that ended runs left, and return those that stay. run_id is the caller's, which may be reused."""
    with state.explained():
        found = list(load(state.tickets))
    with state.transaction():
        old = [ticket for ticket in found if ticket.run_id == run_id or not state.is_alive(ticket.run_id)]
    return clear_all(state.tickets, old)


def require_none_on(state: State, hosts: Collection[str], run_id: str = "") -> None:
    """For a playbook that picks its hosts itself, so that none can be left out."""
    for ticket in clear_old(state, run_id):
        if any(host in hosts for host in ticket.hosts):
            raise RunnerError(f"{ticket.warning(state.tickets)} No host was touched.")


@contextlib.contextmanager
def kept(folder: Path, lock: Path, scratch: Path) -> Iterator[None]:
    """If this process is killed meanwhile, another ends the run's jobs, and keeps its hosts claimed until then."""
    with lock.open("r+b") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-c", _KEEPER, folder, lock.name, scratch],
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
        keeper.communicate(word)


def after_a_kill(folder: str, run_id: str, scratch: str) -> None:
    clear_all(Path(folder), [ticket for ticket in load(Path(folder)) if ticket.run_id == run_id])
    shutil.rmtree(scratch, ignore_errors=True)
