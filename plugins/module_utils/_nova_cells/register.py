"""The work of nova_cell_register and nova_cell_info."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError, following
from .._core.listing import listed
from . import manage as _nova_cell_manage
from . import urls as _nova_cell_urls
from .hosts import map_hosts, unmap_hosts
from .manage import NovaManage, execute
from .plan import MOST_NAMED, Cell, Step, Wanted, describe, parse, plan, refuse_occupied

OWED = "nova-control"

_CELL: dict[str, Any] = {
    "name": {"type": "str"},
    "uuid": {"type": "str"},
    "transport_url": {"type": "str", "no_log": True},
    "database_connection": {"type": "str", "no_log": True},
    "disabled": {"type": "bool"},
    "state": {"type": "str", "choices": ["present", "absent"]},
}
ARGUMENT_SPEC: dict[str, Any] = {
    **_CELL,
    "cells": {"type": "list", "elements": "dict", "options": _CELL},
    "purge": {"type": "bool", "default": False},
    "keep": {"type": "list", "elements": "str", "default": []},
    "sync_database": {"type": "bool", "default": False},
    "restart_command": {"type": "str"},
    "discover_hosts": {"type": "bool", "default": False},
    "wait_for_hosts": {"type": "list", "elements": "str", "default": []},
    "absent_hosts": {"type": "list", "elements": "str", "default": []},
    "wait_timeout": {"type": "int", "default": 300},
    **_nova_cell_manage.ARGUMENT_SPEC,
}


def info(params: Mapping[str, Any]) -> dict[str, Any]:
    nova = NovaManage(params)
    cells, hosts = nova.cells(), nova.hosts()
    return {
        "changed": False,
        "cells": [
            {**cell.public(), "hosts": sorted(host for host, uuid in hosts.items() if uuid == cell.uuid)}
            for cell in cells
            if params["name"] in (None, cell.name)
        ],
    }


def register(module: Any) -> dict[str, Any]:
    """Return the module's result. It has `failed` set if hosts are missing, and then still says which were mapped."""
    params = module.params
    wanted = _wanted(params)
    nova = NovaManage(params, (url for cell in wanted or () for url in cell.urls))
    result: dict[str, Any] = {"changed": False, "restarted": False, "mapped_hosts": [], "missing_hosts": [], "diff": []}
    unmapped = unmap_hosts(nova, params["absent_hosts"], check_mode=module.check_mode) if params["absent_hosts"] else []
    if wanted is not None:
        # The lock makes a second run wait, and then find the first one's cells. Only root can take it.
        with following(lambda: unmapped), _state.host_lock(needed=os.geteuid() == 0 and not module.check_mode):
            result.update(_converge(module, nova, wanted))
    if unmapped:
        result["changed"] = True
        result["diff"].append({"prepared": "".join(f"-mapped host {host}\n" for host in unmapped)})
    if params["discover_hosts"] or params["wait_for_hosts"]:
        with following(lambda: result["changed"]):
            _map(module, nova, result)
    return result


def _wanted(params: Mapping[str, Any]) -> list[Wanted] | None:
    single = {key: params[key] for key in _CELL if params[key] is not None}
    if single and params["cells"] is not None:
        raise OperatorError(f"cells cannot be used together with {', '.join(single)}. Put every cell in the list.")
    if params["purge"] and params["cells"] is None:
        raise OperatorError("purge needs cells, the list of all the cells to keep.")
    if params["restart_command"] and os.geteuid() != 0:
        raise OperatorError("restart_command needs root, to note on the host that a restart is owed. Use become: true.")
    if single or params["cells"] is not None:
        return parse([single] if single else params["cells"], "cells")
    if not (params["discover_hosts"] or params["wait_for_hosts"] or params["absent_hosts"]):
        raise OperatorError(
            "There is nothing to do. Give name, uuid, cells, discover_hosts, wait_for_hosts or absent_hosts."
        )
    return None


def _converge(module: Any, nova: NovaManage, wanted: Sequence[Wanted]) -> dict[str, Any]:
    params, restart = module.params, module.params["restart_command"]
    cells, steps = _look(nova, wanted, params)
    if any(step.after is None for step in steps):
        refuse_occupied(steps, nova.hosts())
    restarting = bool(restart and (steps or OWED in _state.owed()))
    if steps and not module.check_mode:
        _apply(nova, steps, sync=params["sync_database"], owe=bool(restart))
        cells = _confirm(nova, wanted, params)
        if not restart:
            module.warn("A cell changed. Nova's API, scheduler and conductor see that only after a restart.")
    if restarting and not module.check_mode:
        _restart(nova, restart, params["command_timeout"])
    return {
        "changed": bool(steps) or restarting,
        "restarted": restarting,
        "cells": [cell.public() for cell in cells],
        "diff": [describe(step) for step in steps],
    }


def _look(nova: NovaManage, wanted: Sequence[Wanted], params: Mapping[str, Any]) -> tuple[list[Cell], list[Step]]:
    """Templates cost a second listing, so it is made only where one could be compared, or overwritten."""
    cells, purging = nova.cells(), {"purge": params["purge"], "keep": params["keep"]}
    templates = any(_nova_cell_urls.is_template(url) for cell in wanted for url in cell.urls)
    if templates or any(step.before and step.after for step in plan(cells, wanted, **purging)):
        cells = nova.as_stored(cells)
    return cells, plan(cells, wanted, **purging)


def _apply(nova: NovaManage, steps: Sequence[Step], *, sync: bool, owe: bool) -> None:
    if any(step.after for step in steps):
        nova.check_input_arrives()
    for step in steps:
        if sync and step.before is None and not _nova_cell_urls.is_template(step.cell.database_connection):
            nova.sync_database(step.cell)
    newly_owed = owe and OWED not in _state.owed()
    if newly_owed:
        _state.owe([OWED])
    for done, step in enumerate(steps):
        try:
            (nova.delete if step.after is None else nova.update if step.before else nova.create)(step.cell)
        except OperatorError as error:
            changed = bool(done) or not _untouched(nova, step)
            if newly_owed and not changed:
                _state.settle(OWED)
            raise OperatorError(str(error), changed=changed) from None


def _untouched(nova: NovaManage, step: Step) -> bool:
    """Whether a step that failed is known to have left its cell alone."""
    try:
        cells = nova.cells()
    except OperatorError:
        return False
    if step.before is None:
        return all(cell.name != step.cell.name for cell in cells)
    old = step.before
    return any(
        (cell.uuid, cell.name, cell.disabled) == (old.uuid, old.name, old.disabled)
        and old.has(cell.transport_url)
        and old.has(cell.database_connection)
        for cell in cells
    )


def _confirm(nova: NovaManage, wanted: Sequence[Wanted], params: Mapping[str, Any]) -> list[Cell]:
    """update_cell exits 0 even when it drops a URL that it dislikes."""
    try:
        cells, left = _look(nova, wanted, params)
    except OperatorError as error:
        raise OperatorError(f"The cells were changed, but cannot be read back: {error}", changed=True) from None
    if labels := listed(sorted(step.cell.label for step in left), MOST_NAMED):
        raise OperatorError(
            f"nova-manage reported success, but did not store what was asked for {labels}. "
            "Compare the URLs with those that nova_cell_info shows.",
            changed=True,
        )
    return cells


def _restart(nova: NovaManage, command: str, timeout: int) -> None:
    try:
        outcome = execute(["/bin/sh", "-c", command], timeout)
        cause = f"{nova.cause(outcome)}." if outcome.status else ""
    except OperatorError as error:
        cause = str(error)
    if cause:
        raise OperatorError(
            f"The cells are as asked, but the restart command failed: {cause} The next run tries it again.",
            changed=True,
        )
    _state.settle(OWED)


def _map(module: Any, nova: NovaManage, result: dict[str, Any]) -> None:
    params = module.params
    expected, timeout = [host.strip() for host in params["wait_for_hosts"]], params["wait_timeout"]
    mapped = map_hosts(nova, expected, always=params["discover_hosts"], timeout=timeout, check_mode=module.check_mode)
    result.update(mapped_hosts=mapped.new, missing_hosts=mapped.missing)
    if mapped.new:
        result["changed"] = True
        result["diff"].append({"prepared": "".join(f"+mapped host {host}\n" for host in mapped.new)})
    if mapped.missing:
        missing = listed(mapped.missing, MOST_NAMED)
        waited = (
            f"These hosts did not appear in any cell within {timeout} seconds: {missing}. Check that "
            "nova-compute runs there under that name, and that its transport URL leads to a registered cell."
        )
        result.update(failed=True, msg=" ".join([waited, *mapped.problems]))
    elif mapped.problems and not expected:
        result.update(failed=True, msg=" ".join(mapped.problems))
    else:
        for problem in mapped.problems:
            module.warn(problem)
