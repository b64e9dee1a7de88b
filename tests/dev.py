"""The commands of ./dev."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import commands, demo
from tests.lab.settings import CHECKOUT
from tests.lab.shell import LabError, say

CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("ansible-lint", "--offline"))
# These need no host, so they run on the core that the scenarios leave idle.
WITHOUT_LAB = (
    "tests/unit",
    "tests/integration/test_first_deployment.py",
    "tests/integration/test_mesh_cargo.py",
    "tests/integration/test_runner_inputs.py",
    "tests/integration/test_untidy_inventories.py",
)


def test(full, pytest_arguments):
    """With arguments for pytest, only the tests that they select run."""
    os.chdir(CHECKOUT)
    pytest = ["pytest", *(() if full else ("-m", "not full"))]
    if pytest_arguments:
        return subprocess.run([*pytest, *pytest_arguments], check=False).returncode
    for check in CHECKS:
        print(f"dev: {' '.join(check)}", file=sys.stderr, flush=True)
        if subprocess.run(check, stdin=subprocess.DEVNULL, check=False).returncode:
            return 1
    scenarios = [*pytest, "-v", "--durations=15", "tests/integration", *(f"--ignore={path}" for path in WITHOUT_LAB)]
    try:
        return side_by_side(scenarios, [*pytest, "-q", *WITHOUT_LAB])
    finally:
        if not os.geteuid():
            commands.down_unless_shared()


def side_by_side(shown, held_back):
    """Run both to their end, and fail if either does. The second's standard output follows the first's."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        with subprocess.Popen(held_back, stdin=subprocess.DEVNULL, stdout=output) as second:
            first = subprocess.run(shown, check=False)
        output.seek(0)
        print(f"dev: {' '.join(held_back)}\n{output.read()}", end="", flush=True)
    return int(bool(first.returncode or second.returncode))


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def parser():
    top = argparse.ArgumentParser(prog="./dev", description="Work on edpm.compute.")
    verbs = top.add_subparsers(dest="verb", required=True)
    verbs.add_parser("demo", help="deploy a lab host, boot an instance on it, and show the skip")
    tests = verbs.add_parser("test", allow_abbrev=False, help="lint, types and tests; other arguments go to pytest")
    tests.add_argument("--full", action="store_true", help="add the slowest scenarios")

    bench = verbs.add_parser("bench", help="measure speed and scale against their targets")
    bench.add_argument("cases", nargs="*", metavar="CASE", help="only these, as docs/performance.md names them")
    bench.add_argument("--json", type=Path, metavar="FILE", help="also write the figures to this file")
    bench.add_argument("--rounds", type=_positive, default=2, metavar="N", help="take the best of N runs (default 2)")
    bench.add_argument("--profile", type=_positive, metavar="HOSTS", help="instead, profile the plan of so many hosts")

    lab = verbs.add_parser("lab", help="real hosts on this machine").add_subparsers(dest="action", required=True)
    up = lab.add_parser("up", help="start fresh hosts, in place of any earlier lab")
    up.add_argument("--computes", type=int, default=1, metavar="N")
    up.add_argument("--control", action="store_true", help="add OpenStack's control plane and Ceph")
    hold = lab.add_parser("hold", help="add one host until this command is ended")
    hold.add_argument("--box", action="store_true", help="a fast host with no systemd")
    for starter in (up, hold):
        starter.add_argument("--stock", action="store_true", help="Debian's packages alone, so no modular daemons")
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
    if args.verb == "demo":
        demo.show()
    elif args.action == "up":
        commands.up(args.computes, args.control, args.stock)
    elif args.action == "hold":
        commands.hold(args.box, args.stock)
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
