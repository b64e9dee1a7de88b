"""Times whole commands."""

import contextlib
import operator
import os
import tempfile
import threading
import time
from dataclasses import dataclass

import psutil

from tests.lab.shell import LabError


@dataclass(frozen=True)
class Timing:
    """Seconds, and the most bytes that the command's processes held together. cpu is the controller's alone."""

    wall: float
    cpu: float
    memory: int
    stdout: str

    def __str__(self):
        return f"{self.wall:.1f} s" + f" ({self.cpu:.2f} s CPU)" * bool(self.cpu)

    def figures(self):
        return {"wall": round(self.wall, 3), "cpu": round(self.cpu, 3), "memory": self.memory}


def _resident(processes):
    """Pages that a fork shares count twice."""
    return sum(process.memory_info().rss for process in processes)


def timed(site, program, *words, size=_resident):
    """size gives the bytes that a list of processes holds."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        began = time.monotonic()
        process = site.start(*words, program=program, stdout=stdout, stderr=stderr)
        try:
            with _memory_of(process.pid, size) as sizes:
                _, status, usage = os.wait4(process.pid, 0)
                wall = time.monotonic() - began
        except KeyboardInterrupt:
            # It leads a session of its own, which the terminal's signal does not reach.
            process.terminate()
            process.wait()
            raise
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise LabError(f"{program} exited {process.returncode}:\n{stdout.read()[-4000:]}{stderr.read()[-4000:]}")
        return Timing(wall, usage.ru_utime + usage.ru_stime, max([usage.ru_maxrss << 10, *sizes]), stdout.read())


def best_of(rounds, *sides, by="wall"):
    """The quickest run of each side. They take turns, so that a busy spell of the machine falls on all."""
    runs = [[side() for side in sides] for _ in range(rounds)]
    return [min(timings, key=operator.attrgetter(by)) for timings in zip(*runs, strict=True)]


@contextlib.contextmanager
def _memory_of(pid, size):
    sizes, ended = [], threading.Event()

    def sample():
        while not ended.wait(0.5):
            with contextlib.suppress(psutil.Error):
                top = psutil.Process(pid)
                sizes.append(size([top, *top.children(recursive=True)]))

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield sizes
    finally:
        ended.set()
        sampler.join()
