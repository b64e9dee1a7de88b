"""Shows a run while it goes on: a live view on a terminal, and plain lines elsewhere."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from ..core.model import Listener, Progress, Result
from .views import STYLES, grouped, named, word

_MAX_ROWS = 15
_QUIET_SECONDS = 30
# Ansible starts a task before it knows whether to skip it. One that has lasted this long is at work.
_AT_WORK_SECONDS = 1


@contextlib.contextmanager
def shown(console: Console, *, with_output: bool, with_tasks: bool, check: bool) -> Iterator[Listener]:
    """with_output shows Ansible's own output instead, and with_tasks a line for each task that starts."""
    if check:
        _print(console, "This is a dry run, which changes nothing.")
    if with_output or with_tasks:

        def pass_on(progress: Progress) -> None:
            if progress.kind in (("notice", "output") if with_output else ("notice", "task", "diff", "result")):
                _print(console, f"{progress.host}: {progress.text}" if progress.host else progress.text)

        yield pass_on
    elif console.is_terminal and not console.is_dumb_terminal:
        board = Board(console)
        with Live(board, console=console, transient=True, refresh_per_second=4):
            yield board.update
    else:
        log, ended = Log(console, check=check), threading.Event()

        def tick() -> None:
            while not ended.wait(1):
                log.tick()

        (ticker := threading.Thread(target=tick)).start()
        try:
            yield log.update
        finally:
            ended.set()
            ticker.join()


def _print(console: Console, line: str) -> None:
    # Output that cannot be written is no reason to stop a deployment halfway.
    with contextlib.suppress(OSError):
        console.out(line)


class _Run:
    """How far the run is, and where each host is."""

    def __init__(self, console: Console, now: Callable[[], float] = time.monotonic, *, check: bool = False) -> None:
        self._check = check
        self._console, self._now, self._began = console, now, now()
        self._lock = threading.Lock()
        self._total = 0
        self._tasks: dict[str, tuple[str, float]] = {}
        self._ended: set[str] = set()

    def update(self, progress: Progress) -> None:
        with self._lock:
            if progress.kind == "diff":
                _print(self._console, f"{progress.host}:\n{progress.text}")
            elif progress.kind == "due":
                self._total = int(progress.text)
            elif progress.kind == "task":
                self._ended.discard(progress.host)
                self._tasks[progress.host] = progress.text, self._now()
            elif progress.host:
                self._tasks.pop(progress.host, None)
                if progress.kind == "result":
                    self._ended.add(progress.host)
        self._show(progress)

    def _show(self, progress: Progress) -> None:
        raise NotImplementedError

    def _clock(self) -> str:
        return "[{}:{:02}]".format(*divmod(int(self._now() - self._began), 60))

    def _count(self) -> str:
        return f"{len(self._ended)} of {self._total} hosts done" if self._total else "Deciding which hosts to run"

    def _at_work(self) -> list[str]:
        with self._lock:
            tasks = [(host, task) for host, (task, at) in self._tasks.items() if self._now() - at >= _AT_WORK_SECONDS]
        return [f"{named(hosts)}: {task}" for task, hosts in grouped(tasks).items()][:_MAX_ROWS]


class Board(_Run):
    def _show(self, progress: Progress) -> None:
        if progress.kind == "notice":
            self._console.out(progress.text)
        elif progress.kind == "result" and progress.text in ("failed", "unreachable"):
            self._console.print(Text.assemble(f"{progress.host}: ", (progress.text, STYLES[progress.text])))

    def __rich__(self) -> Group:
        rows = (Text(f"  {row}", no_wrap=True, overflow="ellipsis") for row in self._at_work())
        return Group(Text(f"{self._clock()} {self._count()}"), *rows)


class Log(_Run):
    """A line for each task that changed a host and for each result, and a sign of life after a silence."""

    _last_line = 0.0

    def tick(self) -> None:
        if self._now() - max(self._last_line, self._began) >= _QUIET_SECONDS:
            at_work = "; ".join(self._at_work())
            self._line(self._count() + f". Waiting for {at_work}" * bool(at_work))

    def _show(self, progress: Progress) -> None:
        if progress.kind == "notice":
            self._line(progress.text)
        elif progress.kind == "changed":
            self._line(f"{progress.host}: finished '{progress.text}'")
        elif progress.kind == "result":
            self._line(f"{progress.host}: {word(Result(progress.text), check=self._check)} ({self._count()})")

    def _line(self, text: str) -> None:
        self._last_line = self._now()
        _print(self._console, f"{self._clock()} {text}")
