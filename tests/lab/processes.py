"""The lab's long-lived processes. Each is known by its id and start time, so no other process is ever ended."""

import os
import signal
import subprocess
from pathlib import Path

from .shell import wait_for


def _birth(pid):
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if fields[0] == "Z" else f"{boot}/{fields[19]}"


def start(directory, *command):
    """Start a process that outlives this one, with its output in directory/log."""
    with (directory / "log").open("a") as log:
        words = [str(word) for word in command]
        flags = os.POSIX_SPAWN_DUP2
        actions = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (flags, log.fileno(), 1),
            (flags, log.fileno(), 2),
        ]
        pid = os.posix_spawnp(
            "env", ["env", "--chdir", str(directory), *words], os.environ, file_actions=actions, setsid=True
        )
    (directory / "pid").write_text(f"{pid} {_birth(pid)}")


def running(directory):
    """The id of the process that start() left in directory, if it still runs."""
    try:
        pid, birth = (directory / "pid").read_text().split()
    except (FileNotFoundError, ValueError):
        return None
    return int(pid) if _birth(pid) == birth else None


def end(directory):
    if pid := running(directory):
        os.kill(pid, signal.SIGKILL)
        wait_for(f"process {pid} to end", lambda: not running(directory), 60, 0.05)


def succeeds(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0
