"""The subcommands, and their exit statuses."""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import argcomplete
from rich.console import Console

from ..api import Runner
from ..core.errors import NotStartedError, RunnerError
from ..core.model import AnsibleOptions, Report, Request
from ..execution.configuration import Configuration
from . import arguments, job, metrics, progress, views
from .request import request_from, with_passwords

CURRENT, NOT_CURRENT, BAD_INPUT = 0, 1, 2


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that went away, such as `head`, must not end a deployment halfway."""
        self.quiet = True


class _Command:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._runner = Runner(options.state_dir)
        self._out, self._err = _Console(highlight=False), _Console(highlight=False, stderr=True)

    def plan(self) -> int:
        request = with_passwords(request_from(self._options, self._options.playbook), connecting=False)
        with self._cancelled_by_signals():
            return self._conclude(self._runner.plan(request))

    def run(self) -> int:
        request = with_passwords(request_from(self._options, self._options.playbook), connecting=True)
        with_output = bool(self._options.verbose)
        return self._conclude(self._run(request, with_output=with_output, with_tasks=self._options.show_tasks))

    def job(self) -> int:
        report = None
        try:
            with tempfile.TemporaryDirectory(prefix="edpm-job-") as scratch:
                report = self._run(job.request_for(self._options, Path(scratch)), with_output=True, with_tasks=False)
        finally:
            self._write_termination_log(report)
        return self._conclude(report)

    def worker(self) -> int:
        from ..mesh.worker import work

        return work(self._options.directory)

    def status(self) -> int:
        hosts = self._runner.status()
        if unknown := [host for host in self._options.hosts if host not in hosts]:
            meant = ", ".join(host for host in hosts if host.partition(".")[0] in unknown)
            raise RunnerError(
                f"Nothing is on record for {', '.join(unknown)}." + f" Did you mean {meant}?" * bool(meant)
            )
        hosts = {host: hosts[host] for host in self._options.hosts or hosts}
        return self._show({"hosts": hosts}, lambda: views.status(self._out, hosts))

    def metrics(self) -> int:
        hosts = self._runner.status()
        return self._show({"hosts": hosts}, lambda: print(metrics.text(hosts), end=""))

    def history(self) -> int:
        runs = self._runner.history()
        return self._show({"runs": runs}, lambda: views.history(self._out, runs))

    def logs(self) -> int:
        details = self._runner.logs(self._options.run)
        return self._show(details, lambda: views.details(self._out, details))

    def prune(self) -> int:
        options = self._options
        for runs, preserved in ((options.preserve, True), (options.release, False)):
            for run in runs:
                self._runner.preserve(run, preserved)
        removed = self._runner.prune(keep=options.keep, older_than=options.older_than)
        return self._show({"removed": removed}, lambda: self._out.out(f"Runs removed: {len(removed)}."))

    def completion(self) -> int:
        print(argcomplete.shell_integration.shellcode(["edpm-runner"], shell=self._options.shell))
        return CURRENT

    def version(self) -> int:
        configuration = Configuration.of(AnsibleOptions())
        shown = {"edpm-runner": importlib.metadata.version("edpm-compute")}
        shown |= {name: importlib.metadata.version(name) for name in ("ansible-core", "ansible-runner")}
        shown["collection"] = str(configuration.collections()[0])
        self._warn(configuration.shadow_warning())
        return self._show(shown, lambda: self._out.out("\n".join(f"{name} {text}" for name, text in shown.items())))

    def _run(self, request: Request, *, with_output: bool, with_tasks: bool) -> Report:
        console = self._err if self._options.json else self._out
        shown = progress.shown(console, with_output=with_output, with_tasks=with_tasks, check=request.check)
        with self._cancelled_by_signals(), shown as listener:
            return self._runner.run(request, listener)

    def _conclude(self, report: Report) -> int:
        self._warn(report.warnings)
        self._show(report, lambda: views.report(self._out, report))
        return CURRENT if report.ok else NOT_CURRENT

    def _show(self, data: object, as_text: Callable[[], None]) -> int:
        if self._options.json:
            _print_json(data)
        else:
            as_text()
        return CURRENT

    def _warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            self._err.out(f"Warning: {warning}", style="yellow")

    def _write_termination_log(self, report: Report | None) -> None:
        path = self._options.termination_log or job.TERMINATION_LOG
        if self._options.termination_log or path.exists():
            try:
                path.write_text(job.termination_message(report.hosts if report else {}))
            except OSError as error:
                self._warn([f"Cannot write {path}: {error.strerror}."])

    @contextlib.contextmanager
    def _cancelled_by_signals(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # nohup ignores SIGHUP, and means it.
        numbers += [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN else []
        before = {number: signal.signal(number, lambda *_: self._runner.cancel()) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _print_json(data: object) -> None:
    print(json.dumps(data, default=dataclasses.asdict, indent=2))


def main(words: Sequence[str] | None = None) -> int:
    parser = arguments.parser()
    argcomplete.autocomplete(parser)
    options = parser.parse_args(words)
    if not options.command and not options.version:
        parser.error("give a command, such as run or plan")
    try:
        action: Callable[[], int] = getattr(_Command(options), "version" if options.version else options.command)
        return action()
    except RunnerError as error:
        print(f"edpm-runner: {error}", file=sys.stderr)
        if options.json:
            _print_json(Report(None, "", ok=False, hosts={}, error=str(error)))
        return NOT_CURRENT if isinstance(error, NotStartedError) else BAD_INPUT
    except BrokenPipeError:
        # Python would try to flush the rest at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NOT_CURRENT
