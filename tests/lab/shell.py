"""Running programs, waiting for things, and showing that a long step is alive."""

import contextlib
import fcntl
import subprocess
import sys
import threading
import time


class LabError(Exception):
    """The lab cannot do what was asked; the message says why."""


def say(message):
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*command, **options):
    """Return a command's output, or raise with the end of what it printed."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise LabError(f"{' '.join(words)[:300]} exited {done.returncode}:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


@contextlib.contextmanager
def step(title):
    """Print a line when a step starts, every half minute, and when it ends."""
    began = time.monotonic()
    over = threading.Event()

    def tick():
        while not over.wait(30):
            say(f"{title} ... {time.monotonic() - began:.0f} s")

    say(f"{title} ...")
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        over.set()
    say(f"{title}: done in {time.monotonic() - began:.0f} s")


def wait_for(what, probe, timeout, pause=1.0):
    """Return the first true result of probe()."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout} s of waiting for {what}")
        time.sleep(pause)
    return result


@contextlib.contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
