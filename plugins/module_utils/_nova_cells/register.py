"""The work of nova_cell_register."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core import Host, OperatorError, carry_out, following, listed
from .._system.service import Service, refresh
from . import urls
from .hosts import map_hosts, unmap_hosts
from .manage import NovaManage
from .plan import MOST_NAMED, Cell, Step, WantedCell, describe, plan, refuse_occupied

_SERVICE = "nova-control"


@dataclass(frozen=True)
class Options:
    """The module's own, with cells None if the task is about hosts alone."""

    cells: Sequence[WantedCell] | None
    purge: bool
    keep: Sequence[str]
    sync_database: bool
    restart_command: str | None
    discover_hosts: bool
    wait_for_hosts: Sequence[str]
    absent_hosts: Sequence[str]
    wait_timeout: int


@dataclass
class Result:
    """With a msg it is a failure, which still says which hosts were mapped."""

    changed: bool = False
    restarted: bool = False
    cells: list[Mapping[str, object]] | None = None
    mapped_hosts: list[str] = field(default_factory=list)
    missing_hosts: list[str] = field(default_factory=list)
    diff: list[Mapping[str, object]] = field(default_factory=list)
    msg: str | None = None

    def add_hosts(self, sign: str, hosts: Sequence[str]) -> None:
        if hosts:
            self.changed = True
            self.diff.append({"prepared": "".join(f"{sign}mapped host {host}\n" for host in hosts)})


class Registration:
    def __init__(self, host: Host, nova: NovaManage, options: Options) -> None:
        self._host, self._nova, self._options, self._result = host, nova, options, Result()

    def run(self) -> Result:
        host, options, is_root = self._host, self._options, os.geteuid() == 0
        mapping = options.discover_hosts or options.wait_for_hosts
        if options.restart_command and not is_root:
            raise OperatorError("restart_command needs root, to record that a restart is pending. Use become: true.")
        if options.cells is None and not (mapping or options.absent_hosts):
            raise OperatorError(
                "There is nothing to do. Give name, uuid, cells, discover_hosts, wait_for_hosts or absent_hosts."
            )
        with following(lambda: self._result.changed):
            if options.absent_hosts:
                self._result.add_hosts("-", unmap_hosts(self._nova, options.absent_hosts, check_mode=host.check_mode))
            if options.cells is not None:
                # The lock makes a second run wait, and then find the first one's cells. Only root can take it.
                with host.records.locked() if is_root else contextlib.nullcontext():
                    self._converge(options.cells)
            if mapping:
                self._map()
        return self._result

    def _converge(self, wanted: Sequence[WantedCell]) -> None:
        host, result, command = self._host, self._result, self._options.restart_command
        cells, steps = self._look(wanted)
        if any(step.after is None for step in steps):
            refuse_occupied(steps, self._nova.hosts())
        if steps and not host.check_mode:
            self._apply(steps)
            cells = self._confirm(wanted)
            if not command:
                host.warn("A cell changed. Nova's API, scheduler and conductor see that only after a restart.")
        if command and (steps or _SERVICE in host.records.pending()):
            carry_out(host, [refresh(host, [Service(_SERVICE, act=lambda: self._restart(command))])])
            result.restarted = True
        result.changed |= bool(steps) or result.restarted
        result.cells = [cell.public() for cell in cells]
        result.diff[:0] = map(describe, steps)

    def _look(self, wanted: Sequence[WantedCell]) -> tuple[list[Cell], list[Step]]:
        """Templates cost a second listing, so it is made only where one could be compared, or overwritten."""
        cells, purge, keep = self._nova.cells(), self._options.purge, self._options.keep
        templates = any(urls.is_template(url) for cell in wanted for url in cell.urls)
        if templates or any(step.before and step.after for step in plan(cells, wanted, purge=purge, keep=keep)):
            cells = self._nova.as_stored(cells)
        return cells, plan(cells, wanted, purge=purge, keep=keep)

    def _apply(self, steps: Sequence[Step]) -> None:
        nova, records = self._nova, self._host.records
        if any(step.after for step in steps):
            nova.check_input_arrives()
        for step in steps if self._options.sync_database else ():
            if step.before is None and not urls.is_template(step.cell.database_connection):
                nova.sync_database(step.cell)
        if newly_pending := self._options.restart_command and _SERVICE not in records.pending():
            records.mark_pending(_SERVICE)
        for done, step in enumerate(steps):
            try:
                (nova.delete if step.after is None else nova.update if step.before else nova.create)(step.cell)
            except OperatorError as error:
                changed = bool(done) or not self._untouched(step)
                if newly_pending and not changed:
                    records.clear_pending(_SERVICE)
                raise OperatorError(str(error), changed=changed) from None

    def _untouched(self, step: Step) -> bool:
        """Whether a step that failed is known to have left its cell alone."""
        try:
            cells = self._nova.cells()
        except OperatorError:
            return False
        if (old := step.before) is None:
            return all(cell.name != step.cell.name for cell in cells)
        return any(
            (cell.uuid, cell.name, cell.disabled) == (old.uuid, old.name, old.disabled)
            and old.has(cell.transport_url)
            and old.has(cell.database_connection)
            for cell in cells
        )

    def _confirm(self, wanted: Sequence[WantedCell]) -> list[Cell]:
        """update_cell exits 0 even when it drops a URL that it dislikes."""
        try:
            cells, left = self._look(wanted)
        except OperatorError as error:
            raise OperatorError(f"The cells were changed, but cannot be read back: {error}", changed=True) from None
        if labels := listed(sorted(step.cell.label for step in left), MOST_NAMED):
            raise OperatorError(
                f"nova-manage reported success, but did not store what was asked for {labels}. "
                "Compare the URLs with those that nova_cell_info shows.",
                changed=True,
            )
        return cells

    def _restart(self, command: str) -> None:
        if cause := self._nova.failure_of(["/bin/sh", "-c", command]):
            raise OperatorError(
                f"The cells are as asked, but the restart command failed: {cause}. The next run tries it again.",
                changed=True,
            )

    def _map(self) -> None:
        options, result = self._options, self._result
        expected, timeout = [name.strip() for name in options.wait_for_hosts], options.wait_timeout
        mapped = map_hosts(
            self._nova, expected, always=options.discover_hosts, timeout=timeout, check_mode=self._host.check_mode
        )
        result.mapped_hosts, result.missing_hosts = mapped.new, mapped.missing
        result.add_hosts("+", mapped.new)
        if missing := listed(mapped.missing, MOST_NAMED):
            waited = (
                f"These hosts did not appear in any cell within {timeout} seconds: {missing}. Check that "
                "nova-compute runs there under that name, and that its transport URL leads to a registered cell."
            )
            result.msg = " ".join([waited, *mapped.problems])
        elif mapped.problems and not expected:
            result.msg = " ".join(mapped.problems)
        else:
            for problem in mapped.problems:
                self._host.warn(problem)
