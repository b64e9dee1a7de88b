"""Runs Ansible, and ends all its processes when the runner says so or dies.

Ansible's workers each lead a session of their own, so no signal to a process group reaches them. Usage:

    python supervisor.py RUNNER_PID SCRATCH_DIRECTORY RUN_LOCK COMMAND...

The runner says stop by removing the file `go` in the scratch directory, which works on a full disk too.
"""

import contextlib
import ctypes
import fcntl
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 3
STOPPED = 254


class Supervisor:
    """The runner's side."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def arm(self) -> None:
        for name in ("go", "supervisor"):
            (self._scratch / name).touch()

    def arguments(self, run_lock: Path | None) -> list[str]:
        """For Python. The command to be supervised follows them."""
        return ["-P", __file__, str(os.getpid()), str(self._scratch), str(run_lock or self._scratch / "supervisor")]

    def stop(self) -> None:
        (self._scratch / "go").unlink(missing_ok=True)

    def stop_and_wait(self) -> None:
        self.stop()
        with (self._scratch / "supervisor").open("r+b") as held:
            fcntl.flock(held, fcntl.LOCK_EX)


def main(runner: int, scratch: Path, run_lock: Path, command: list[str]) -> int:
    signalled: list[int] = []
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signalled.append(received))
    if sys.platform == "linux":
        # Orphans, such as SSH's shared connections, then become children of this process.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def must_stop() -> bool:
        return bool(signalled) or os.getppid() != runner or not (scratch / "go").exists()

    # Ansible inherits the run's lock, so its hosts stay claimed for as long as any worker lives.
    locks = [_share(scratch / "supervisor"), _share(run_lock)]
    status = STOPPED
    if not must_stop():
        # With no terminal for input, a playbook's prompts take their defaults and never hang.
        ansible = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=locks[1:])
        while not must_stop() and not _ends_within(ansible, 0.1):
            pass
        if ansible.returncode is not None and ansible.returncode >= 0 and not must_stop():
            status = ansible.returncode
            _kill([process for process in _descendants() if _is_own_connection(process, scratch)])
        else:
            ansible.send_signal(signal.SIGINT)
            _ends_within(ansible, _GRACE_SECONDS)
            while left := _descendants():
                _kill(left)
    if os.getppid() != runner:
        shutil.rmtree(scratch, ignore_errors=True)
    return status


def _share(path: Path) -> int:
    handle = os.open(path, os.O_RDWR)
    fcntl.flock(handle, fcntl.LOCK_SH)
    return handle


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _is_own_connection(process: psutil.Process, scratch: Path) -> bool:
    with contextlib.suppress(psutil.Error):
        return str(scratch / "ssh") in " ".join(process.cmdline())
    return False


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]))
