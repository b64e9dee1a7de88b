"""Shows a run while it goes on: a live view on a terminal, and plain lines elsewhere."""

import contextlib
import threading
import time
from collections.abc import Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from ..core.model import Listener, Progress
from .views import STYLES

_MAX_ROWS = 15


@contextlib.contextmanager
def shown(console: Console, *, with_output: bool) -> Iterator[Listener]:
    """with_output shows Ansible's own output in place of the tasks' names."""
    if console.is_terminal and not console.is_dumb_terminal and not with_output:
        board = _Board(console)
        with Live(board, console=console, transient=True, refresh_per_second=4):
            yield board.update
        return

    def print_line(progress: Progress) -> None:
        # Output that cannot be written is no reason to stop a deployment halfway.
        with contextlib.suppress(OSError):
            if progress.kind == "notice" or (with_output and progress.kind == "output"):
                console.out(progress.text)
            elif progress.host and not with_output:
                console.out(f"{progress.host}: {progress.text}")

    yield print_line


class _Board:
    def __init__(self, console: Console) -> None:
        self._console, self._began = console, time.monotonic()
        self._lock = threading.Lock()
        self._due = 0
        self._tasks: dict[str, str] = {}
        self._ended: set[str] = set()

    def update(self, progress: Progress) -> None:
        with self._lock:
            if progress.kind == "due":
                self._due = int(progress.text)
            elif progress.kind == "task":
                self._ended.discard(progress.host)
                self._tasks.pop(progress.host, None)
                self._tasks[progress.host] = progress.text
            elif progress.kind == "result":
                self._tasks.pop(progress.host, None)
                self._ended.add(progress.host)
        if progress.kind == "notice":
            self._console.out(progress.text)
        elif progress.kind == "result" and progress.text in ("failed", "unreachable"):
            self._console.print(Text.assemble(f"{progress.host}: ", (progress.text, STYLES[progress.text])))

    def __rich__(self) -> Group:
        with self._lock:
            busiest = sorted(list(self._tasks.items())[-_MAX_ROWS:])
            stage = f"{len(self._ended)} of {self._due} hosts done" if self._due else "Deciding which hosts to run"
        rows = [
            Text.assemble((f"  {host}  ", "bold"), task, no_wrap=True, overflow="ellipsis") for host, task in busiest
        ]
        return Group(Text(f"{stage} ({time.monotonic() - self._began:.0f} s)"), *rows)
