"""Drives nova-manage. A URL with a password reaches it on standard input alone, as a configuration file."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .._core import OperatorError
from . import urls
from .plan import CELL0, Cell

ARGUMENT_SPEC = {
    "nova_manage": {"type": "raw", "default": "nova-manage"},
    "config_file": {"type": "path"},
    "command_timeout": {"type": "int", "default": 600},
}

_UUID = r"([0-9a-f-]{36})"
_CELL_ROW = re.compile(rf"^\| (.*?) \| {_UUID} \| (.*?) \| (.*?) \| +(True|False) +\|\r?$", re.MULTILINE)
_HOST_ROW = re.compile(rf"^\| .*? \| {_UUID} \| +(.*?) +\|\r?$", re.MULTILINE)
# By default a database that is down is tried for 100 seconds.
_FEW_RETRIES = "[database]\nmax_retries = 2\nretry_interval = 1\n"
# Nova shows a template as it is stored if it cannot read a port from the URLs that would fill it in. Nothing connects
# to these. The complaints that it logs about them would only alarm.
_UNEXPANDABLE = """[DEFAULT]
transport_url = fake://a.invalid:1,b.invalid:1/
default_log_levels = nova.objects.cell_mapping=CRITICAL
[database]
connection = sqlite://a.invalid:1,b.invalid:1/
"""
_DELETE_REFUSALS = {
    2: "it has hosts. Remove them from the cloud first",
    3: "it has instances. Delete them first",
    4: "deleted instances are still mapped to it. Run `nova-manage db archive_deleted_rows --all-cells` first",
}


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str


def execute(command: Sequence[str], timeout: int, text: str = "") -> Outcome:
    """Run a command with files in memory as its streams.

    Unlike a pipe, such a file can be opened as /dev/stdin after sudo changed the user, and a daemon that the command
    starts can keep it open without holding us up.
    """
    with open(os.memfd_create("input"), "w+b") as given, open(os.memfd_create("output"), "w+b") as printed:
        given.write(text.encode())
        given.seek(0)
        try:
            process = subprocess.Popen(command, stdin=given, stdout=printed, stderr=printed, start_new_session=True)
        except OSError as error:
            raise OperatorError(
                f"Cannot run {command[0]}: {error.strerror}. Run this on a host of Nova's control plane, "
                "or say in nova_manage how to run nova-manage here."
            ) from None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            raise OperatorError(
                f"{command[0]} did not finish in {timeout} seconds. See what it waits for, or raise command_timeout."
            ) from None
        printed.seek(0)
        return Outcome(status, printed.read().decode(errors="replace"))


class NovaManage:
    def __init__(
        self, nova_manage: object, config_file: str | None, command_timeout: int, secret_urls: Iterable[str] = ()
    ) -> None:
        self._command = split_command(nova_manage, "nova_manage") + (
            ["--config-file", config_file] if config_file else []
        )
        self._timeout, self._urls = command_timeout, set(secret_urls)

    def cells(self) -> list[Cell]:
        """The cells, with their templates expanded."""
        return self._cells("")

    def as_stored(self, cells: Iterable[Cell]) -> list[Cell]:
        expanded = {cell.uuid: (cell.transport_url, cell.database_connection) for cell in cells}
        return [replace(cell, expanded=expanded.get(cell.uuid, ())) for cell in self._cells(_UNEXPANDABLE)]

    def hosts(self) -> dict[str, str]:
        """Each mapped host with its cell's UUID."""
        return {host: uuid for uuid, host in self._table(_HOST_ROW, "Hostname", ["list_hosts"], "")}

    def check_input_arrives(self) -> None:
        """If it did not, nova-manage would quietly give a cell the URLs of its own configuration."""
        outcome = self._run(["cell_v2", "list_cells"], "[DEFAULT]\ntransport_url = edpmprobe:///\n")
        if outcome.status == 0 or "edpmprobe" not in outcome.output:
            raise OperatorError(
                "nova-manage ignores the URLs that it is sent on standard input. If nova_manage enters a container, "
                "add -i, as in `podman exec -i`. OS_DEFAULT__TRANSPORT_URL must not be set. Nothing was changed."
            )

    def sync_database(self, cell: Cell) -> None:
        config = _FEW_RETRIES + _setting("database", "connection", cell.database_connection)
        self._must(f"prepare the database of the cell {cell.label}", ["db", "sync", "--local_cell"], config)

    def create(self, cell: Cell) -> None:
        doing = f"create the cell {cell.label}"
        if cell.uuid == CELL0:
            # map_cell0 takes an exact URL only as an argument, so the real one follows by an update.
            self._must(doing, ["cell_v2", "map_cell0", "--database_connection=unset:///"])
            self.update(cell)
        else:
            self._write(doing, ["create_cell", *["--disabled"] * cell.disabled], cell)

    def update(self, cell: Cell) -> None:
        switch = [] if cell.uuid == CELL0 else ["--disable" if cell.disabled else "--enable"]
        self._write(f"update the cell {cell.label}", ["update_cell", f"--cell_uuid={cell.uuid}", *switch], cell)

    def delete(self, cell: Cell) -> None:
        outcome = self._run(["cell_v2", "delete_cell", f"--cell_uuid={cell.uuid}"], _FEW_RETRIES)
        if outcome.status:
            cause = _DELETE_REFUSALS.get(outcome.status) or self.cause(outcome)
            raise OperatorError(f"The cell {cell.label} was not deleted: {cause}.")

    def unmap(self, host: str, cell_uuid: str) -> None:
        arguments = ["cell_v2", "delete_host", f"--cell_uuid={cell_uuid}", f"--host={host}"]
        self._must(f"remove the mapping of {host}", arguments, _FEW_RETRIES)

    def discover(self, cell: Cell | None = None) -> Outcome:
        return self._run(["cell_v2", "discover_hosts", *([f"--cell_uuid={cell.uuid}"] if cell else [])], _FEW_RETRIES)

    def failure_of(self, command: Sequence[str]) -> str:
        """Run another command of the control plane. Returns why it failed, or nothing."""
        try:
            outcome = execute(command, self._timeout)
        except OperatorError as error:
            return str(error).rstrip(".")
        return self.cause(outcome) if outcome.status else ""

    def cause(self, outcome: Outcome) -> str:
        """The end of a command's output, without a traceback's frames and without passwords."""
        lines = urls.redact(outcome.output, self._urls).rpartition("Traceback (most recent call last):")[2].splitlines()
        reasons = [line for line in lines if line[:1].strip() and not line.startswith(("|", "+", "--", "["))]
        return f"exit status {outcome.status}: {' '.join(reasons[-3:])[:1000].rstrip('.') or 'no output'}"

    def _write(self, doing: str, arguments: list[str], cell: Cell) -> None:
        """Always give both URLs: one that is left out is overwritten with that of Nova's configuration."""
        config = ""
        for flag, section, option, url in (
            ("--transport-url", "DEFAULT", "transport_url", cell.transport_url),
            ("--database_connection", "database", "connection", cell.database_connection),
        ):
            if url == urls.NO_TRANSPORT or (urls.is_template(url) and urls.mask(url) == url):
                # nova-manage would not start with these in its configuration.
                arguments = [*arguments, f"{flag}={url}"]
            else:
                config += _setting(section, option, url)
        self._must(doing, ["cell_v2", *arguments, f"--name={cell.name}"], config)

    def _cells(self, config: str) -> list[Cell]:
        rows = self._table(_CELL_ROW, "Database Connection", ["list_cells", "--verbose"], config)
        cells = [Cell(name.strip(), uuid, mq.strip(), db.strip(), off == "True") for name, uuid, mq, db, off in rows]
        self._urls.update(url for cell in cells for url in (cell.transport_url, cell.database_connection))
        return cells

    def _table(self, row: re.Pattern[str], heading: str, arguments: list[str], config: str) -> list[tuple[str, ...]]:
        output = self._must(arguments[0].replace("_", " the "), ["cell_v2", *arguments], config)
        rows = row.findall(output)
        if heading not in output or len(rows) != len(re.findall(r"^\| ", output, re.MULTILINE)) - 1:
            raise OperatorError(
                f"`{shlex.join(self._command)} cell_v2 {arguments[0]}` did not print the table that Nova prints. "
                "Run it by hand, and correct nova_manage."
            )
        return rows

    def _must(self, doing: str, arguments: list[str], config: str = "") -> str:
        outcome = self._run(arguments, config)
        if outcome.status:
            raise OperatorError(f"nova-manage could not {doing}: {self.cause(outcome)}.")
        return outcome.output

    def _run(self, arguments: list[str], config: str) -> Outcome:
        # Written in full, the option turns nova.conf off, and naming that too would put it above nova.conf.d.
        extra = ["--config-fil", "/dev/stdin"] if config else []
        return execute([*self._command, *extra, *arguments], self._timeout, config)


def split_command(command: object, option: str) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise OperatorError(f"{option} is not a command: {error}.") from None
    if not words or not isinstance(words, list):
        raise OperatorError(f"{option} must be a command, as text or as a list of words.")
    return [str(word) for word in words]


def _setting(section: str, option: str, value: str) -> str:
    escaped = value.replace("$", r"\$")
    return f"[{section}]\n{option} = {escaped}\n"
