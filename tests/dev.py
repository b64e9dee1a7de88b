"""The commands of ./dev."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab import commands, coverage, demo, distros
from tests.lab.settings import CHECKOUT
from tests.lab.shell import LabError, say

CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("ansible-lint", "--offline"))
# A file goes to one worker whole, since its tests share hosts. tests/conftest.py puts the slow files first.
PYTEST = ("pytest", "--dist=loadfile", "--no-loadscope-reorder")
# A scenario often waits for a host, so there is one more worker than there are cores. Each may need 6 GiB.
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
WORKERS = max(1, min(len(os.sched_getaffinity(0)) + 1, MEMORY // (6 << 30), 4))


def test(full, pytest_arguments):
    """With arguments for pytest, only the tests that they select run."""
    os.chdir(CHECKOUT)
    pytest = [*PYTEST, *(() if full else ("-m", "not full"))]
    if pytest_arguments:
        return subprocess.run([*pytest, *pytest_arguments], check=False).returncode
    with ThreadPoolExecutor() as pool:
        if not all(list(pool.map(passes, CHECKS))):
            return 1
    try:
        with tempfile.NamedTemporaryFile() as log:
            command = [*pytest, f"--numprocesses={WORKERS}", "--durations=25"]
            status = subprocess.run(command, env={**os.environ, coverage.VARIABLE: log.name}, check=False).returncode
            if not status and (missing := coverage.missing(log.name)):
                raise LabError(f"no test ran {', '.join(missing)} to its end, by lab.playbook() or a Site")
            return status
    finally:
        if not os.geteuid():
            commands.down_unless_shared()


def passes(check):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(check, **streams, text=True, check=False)
    print(f"dev: {' '.join(check)}\n{done.stdout}", end="", file=sys.stderr, flush=True)
    return not done.returncode


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def parser():
    top = argparse.ArgumentParser(prog="./dev", description="Work on edpm.compute.")
    verbs = top.add_subparsers(dest="verb", required=True)
    verbs.add_parser("demo", help="deploy a lab host, show the skip, and log in to an instance on it")
    tests = verbs.add_parser("test", allow_abbrev=False, help="lint, types and tests; other arguments go to pytest")
    tests.add_argument("--full", action="store_true", help="add the slowest scenarios")

    tempest = verbs.add_parser("tempest", help="deploy two lab hosts, and run Tempest against them")
    tempest.add_argument("patterns", nargs="*", metavar="PATTERN", help="these tests, in place of the usual ones")

    bench = verbs.add_parser("bench", help="measure speed and scale against their targets")
    bench.add_argument("cases", nargs="*", metavar="CASE", help="only these, as docs/performance.md names them")
    bench.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to this file")
    bench.add_argument("--rounds", type=_positive, default=2, metavar="N", help="take the best of N runs (default 2)")
    bench.add_argument("--profile", type=_positive, metavar="HOSTS", help="instead, profile the plan of so many hosts")

    lab = verbs.add_parser("lab", help="real hosts on this machine").add_subparsers(dest="action", required=True)
    up = lab.add_parser("up", help="start fresh hosts, in place of any earlier lab")
    up.add_argument("--computes", type=int, default=1, metavar="N")
    up.add_argument("--control", action="store_true", help="add OpenStack's control plane and Ceph")
    up.add_argument("--cloud", action="store_true", help="as --control, with OVN, Cinder, Barbican and a guest image")
    hold = lab.add_parser("hold", help="add one host until this command is ended")
    hold.add_argument("--box", action="store_true", help="a fast host with no systemd")
    for starter in (up, hold):
        starter.add_argument("--distro", choices=distros.DISTROS, default=distros.DEFAULT, help="what the machines run")
        starter.add_argument("--stock", dest="distro", action="store_const", const="stock", help="--distro stock")
    lab.add_parser("exec", help="run a command on the lab's network").add_argument("command", nargs=argparse.REMAINDER)
    ssh = lab.add_parser("ssh", help="run a command on a host, as a user with sudo")
    ssh.add_argument("host")
    ssh.add_argument("command", nargs=argparse.REMAINDER)
    lab.add_parser("down", help="end all hosts")
    return top


def dispatch():
    top = parser()
    args, others = top.parse_known_args()
    if args.verb == "test":
        return test(args.full, others)
    if others:
        top.error(f"unrecognized arguments: {' '.join(others)}")
    if args.verb == "bench":
        from tests.bench import command  # It imports Ansible, which the other commands need not wait for.

        return command.run(args.cases, rounds=args.rounds, json_file=args.json, profiled_hosts=args.profile)
    if os.geteuid():
        raise LabError("the lab needs root: run the command under sudo")
    if args.verb == "tempest":
        from tests import tempest

        return tempest.run(args.patterns)
    if args.verb == "demo":
        demo.show()
    elif args.action == "up":
        commands.up(args.computes, args.control, args.cloud, args.distro)
    elif args.action == "hold":
        commands.hold(args.box, args.distro)
    elif args.action == "exec":
        commands.execute(
            (args.command[1:] if args.command[:1] == ["--"] else args.command) or top.error("name a command")
        )
    elif args.action == "ssh":
        commands.ssh(args.host, args.command)
    else:
        commands.down()
    return 0


def main():
    try:
        sys.exit(dispatch())
    except LabError as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
