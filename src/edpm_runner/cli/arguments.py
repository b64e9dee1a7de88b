"""The command line."""

import argparse
import re
from pathlib import Path
from typing import Any

from argcomplete.completers import FilesCompleter

from ..core.catalog import Catalog
from ..core.model import AnsibleOptions
from ..execution.configuration import Configuration

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
# ansible-playbook's options that are handed on as they are: flags, the value's name, and help.
_HANDED_ON = (
    ("-u --user", "USER", "connect as this user"),
    ("-c --connection", "TYPE", "the connection plugin"),
    ("-T --timeout", "SECONDS", "the connection timeout"),
    ("-f --forks", "N", "how many hosts to work on at once"),
    ("--private-key --key-file", "FILE", "the SSH key"),
    ("--ssh-common-args", "ARGS", "for ssh, scp and sftp"),
    ("--ssh-extra-args", "ARGS", "for ssh alone"),
    ("--scp-extra-args", "ARGS", "for scp alone"),
    ("--sftp-extra-args", "ARGS", "for sftp alone"),
    ("-k --ask-pass", None, "ask for the connection password"),
    ("--connection-password-file --conn-pass-file", "FILE", "read the connection password from a file"),
    ("-b --become", None, "become in every task; the collection's tasks do so by themselves"),
    ("--become-method", "METHOD", "how to become"),
    ("--become-user", "USER", "whom to become"),
    ("-K --ask-become-pass", None, "ask for the become password"),
    ("--become-password-file --become-pass-file", "FILE", "read the become password from a file"),
    ("--vault-id", "ID", "a vault identity"),
    ("-J --ask-vault-password --ask-vault-pass", None, "ask for the vault password"),
    ("--vault-password-file --vault-pass-file", "FILE", "read the vault password from a file"),
    ("-M --module-path", "PATH", "more directories of modules"),
    ("--flush-cache", None, "clear the fact cache"),
    ("--force-handlers", None, "run handlers even after a failure"),
)


class _HandOn(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        flag = next(name for name in self.option_strings if name.startswith("--"))
        namespace.handed_on = [*namespace.handed_on, flag if self.nargs == 0 else f"{flag}={values}"]


def duration(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text.strip().lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration, such as 90s, 30m, 12h, 7d or 2w")
    return float(found[1]) * _SECONDS[found[2]]


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def directory(text: str) -> Path:
    """Path would take an empty name, such as an unset variable's, for the working directory."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the directory's name is empty")
    return Path(text)


def add_run_options(parser: argparse.ArgumentParser, *, planning: bool = False) -> None:
    add = parser.add_argument
    add("-i", "--inventory", action="append", default=[], help="an inventory; may be repeated")
    add("-l", "--limit", help="only the hosts that match this pattern")
    add("-e", "--extra-vars", action="append", default=[], metavar="VARS", help="name=value, JSON or @file")
    add("--force", action="store_true", help="run the hosts that are current too")
    add("--max-age", type=duration, metavar="AGE", help="run the hosts last completed longer ago than this, such as 7d")
    if planning:
        parser.set_defaults(
            check=False, diff=False, tags=[], skip_tags=[], lock_timeout=None, preserve=False, verbose=0
        )
    else:
        add("-C", "--check", action="store_true", help="a dry run; exits 1 if a host would change")
        add("-D", "--diff", action="store_true", help="show the differences; -v adds Ansible's output")
        add("-t", "--tags", action="append", default=[], help="only the tasks with these tags; records nothing")
        add("--skip-tags", action="append", default=[], metavar="TAGS", help="leave out these tags; records nothing")
        add("--lock-timeout", type=duration, metavar="TIME", help="wait only so long for another run's hosts")
        add("--preserve", action="store_true", help="never prune this run")
        add("--show-tasks", action="store_true", help="print each task as it starts, even if it is then skipped")
        add("-v", "--verbose", action="count", default=0, help="show Ansible's output, at this verbosity")
    group = parser.add_argument_group("options that mean what they mean to ansible-playbook")
    for flags, value, text in _HANDED_ON:
        nargs = None if value else 0
        group.add_argument(
            *flags.split(), action=_HandOn, dest="handed_on", default=[], nargs=nargs, metavar=value, help=text
        )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="edpm-runner",
        description="Run the playbooks of edpm.compute on the hosts whose inputs have changed.",
        epilog="Exit status: 0, every host asked for is current; 1, some host is not; 2, bad input, nothing touched.",
    )
    top.add_argument(
        "--version", action="store_true", help="show the versions, and which copy of the collection is used"
    )
    _add_shared(top, default=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        _add_shared(sub, default=argparse.SUPPRESS)
        return sub

    for name, text in (("run", "run the hosts that are pending"), ("plan", "show which hosts would run, and why")):
        sub = command(name, text)
        playbook = sub.add_argument(
            "playbook", nargs="?", default="deploy", help="a path, a full name, or a short name (default: deploy)"
        )
        playbook.completer = _complete_playbook  # type: ignore[attr-defined]
        add_run_options(sub, planning=name == "plan")
    command("status", "show the hosts as the last runs found them").add_argument("hosts", nargs="*", metavar="HOST")
    command("metrics", "print the hosts' status in Prometheus's text format")
    command("history", "list the runs, the newest first")
    logs = command("logs", "show a run's output, reasons and failures")
    logs.add_argument("run", nargs="?", default="last", help="a run's id or its start (default: the last run)")
    prune = command("prune", "remove old runs and their logs")
    prune.add_argument(
        "--keep", type=count, metavar="N", help="so many of each outcome (default: EDPM_RUNNER_KEEP, or 20)"
    )
    prune.add_argument("--older-than", type=duration, metavar="AGE", help="also remove the runs older than this")
    prune.add_argument("--preserve", action="append", default=[], metavar="RUN", help="never remove this run")
    prune.add_argument("--release", action="append", default=[], metavar="RUN", help="undo --preserve")
    _add_job(command("job", "run as an AnsibleEE job, in an execution environment"))
    command("worker", "run a job on an execution node; Receptor calls this").add_argument(
        "directory", type=directory, help="where a job's files are while it runs, best in memory"
    )
    command("completion", "print the code that completes this command in a shell").add_argument(
        "shell", choices=("bash", "zsh", "fish")
    )
    return top


def _add_shared(sub: argparse.ArgumentParser, default: Any) -> None:
    where = "where the state is kept (default: EDPM_RUNNER_STATE_DIR, or ~/.local/state/edpm-runner)"
    sub.add_argument("--state-dir", type=directory, default=default, metavar="DIR", help=where)
    sub.add_argument("--json", action="store_true", default=default, help="print one JSON object")


def _add_job(job: argparse.ArgumentParser) -> None:
    add = job.add_argument
    add(
        "words",
        nargs="*",
        metavar="DIRECTORY",
        help="the job's directory (default: /runner); may follow `ansible-runner run`",
    )
    add("-p", "--playbook", help="default: RUNNER_PLAYBOOK, or deploy")
    add("-r", "--role", help="run one role; default: RUNNER_ROLE")
    add("-i", "--ident", help="the run's id")
    add("--termination-log", type=Path, metavar="FILE", help="default: /dev/termination-log, where that exists")


def _complete_playbook(prefix: str, **_: Any) -> list[str]:
    catalog = Catalog(Configuration.of(AnsibleOptions()).collections()[0])
    return [*catalog.playbooks, *FilesCompleter(("yml", "yaml"))(prefix)]
