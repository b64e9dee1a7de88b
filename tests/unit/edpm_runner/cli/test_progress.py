"""What a run shows while it goes on."""

import io

import pytest
from rich.console import Console

from edpm_runner import Progress
from edpm_runner.cli import progress


class Watched:
    def __init__(self, kind, **options):
        self.now, self.console = 1000, Console(file=io.StringIO(), width=100)
        self.view = kind(self.console, lambda: self.now, **options)
        self.view.update(Progress("due", "5"))

    def at(self, seconds, kind, text, hosts):
        self.now = 1000 + seconds
        for host in hosts:
            self.view.update(Progress(kind, text, host))

    def lines(self):
        return self.console.file.getvalue().splitlines()


@pytest.fixture
def log():
    return Watched(progress.Log)


def test_a_log_has_the_tasks_that_changed_a_host_and_no_others(log):
    for task, end in (("Install the missing packages", "ended"), ("Start Nova", "changed")):
        log.at(1, "task", task, "a")
        log.at(65, end, task, "a")
    log.at(70, "result", "changed", "a")
    assert log.lines() == ["[1:05] a: finished 'Start Nova'", "[1:10] a: changed (1 of 5 hosts done)"]


def test_a_log_is_never_silent_for_long_and_says_who_does_what(log):
    log.at(0, "task", "Start Nova", "abcde")
    log.at(0, "ended", "Start Nova", "e")
    for log.now in range(1000, 1070):
        log.view.tick()
    assert log.lines() == [
        f"[{clock}] 0 of 5 hosts done. Waiting for a and 3 more: Start Nova" for clock in ("0:30", "1:00")
    ]


def test_a_terminal_does_not_show_a_task_that_may_yet_be_skipped():
    board = Watched(progress.Board)
    board.at(0, "task", "Start Nova", "a")
    board.at(9, "task", "Gather facts", "b")
    board.console.print(board.view)
    assert board.lines() == ["[0:09] 0 of 5 hosts done", "  a: Start Nova"]


def test_a_dry_run_never_says_that_it_changed_a_host_and_shows_a_diff_under_its_name():
    log = Watched(progress.Log, check=True)
    log.at(1, "diff", "-old\n+new", "a")
    log.at(2, "result", "changed", "a")
    assert log.lines() == ["a:", "-old", "+new", "[0:02] a: would change (1 of 5 hosts done)"]
