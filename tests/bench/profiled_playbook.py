"""ansible-playbook, with a sample of its stack for each few milliseconds of CPU that it uses.

Usage: python profiled_playbook.py FILE ARGUMENT...

cProfile would count the time spent waiting for a busy machine, overrate small functions, and miss the forked workers.
"""

import json
import os
import signal
import sys
from pathlib import Path

INTERVAL = 0.004


def start(path):
    samples = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def sample(_, frame):
        stack = []
        while frame:
            stack.append(f"{Path(frame.f_code.co_filename).name}:{frame.f_code.co_qualname}")
            frame = frame.f_back
        os.write(samples, json.dumps(stack).encode() + b"\n")
        arm()

    def arm():
        signal.setitimer(signal.ITIMER_PROF, INTERVAL)

    signal.signal(signal.SIGPROF, sample)
    os.register_at_fork(after_in_child=arm)
    arm()


if __name__ == "__main__":
    start(sys.argv[1])
    from ansible.cli import playbook

    try:
        playbook.main(["ansible-playbook", *sys.argv[2:]])
    finally:
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
