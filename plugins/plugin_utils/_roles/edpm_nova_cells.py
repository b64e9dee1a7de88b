"""Resolves edpm_nova_cells. Its steps run once for many hosts, so their settings are also merged here."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._errors import OperatorError
from ...module_utils._nova_cell_manage import split_command
from ...module_utils._nova_cell_plan import Wanted, parse
from .._inputs import Inputs
from . import _identity

GROUP = "nova_control"
LIST = "edpm_nova_cells_list"
# Each is a variable of the role and an option of nova_cell_register, and has one value for the whole cloud.
_SHARED = ("nova_manage", "config_file", "purge", "sync_database", "restart_command")


@dataclass(frozen=True)
class Settings:
    control: str | None
    host_name: str
    cells: tuple[Wanted, ...]
    shared: Mapping[str, Any]
    wait_timeout: int


def resolve(inputs: Inputs) -> Settings:
    control = next(iter(inputs.group(GROUP)), None)
    if control is None:
        inputs.warn(f"The inventory has no host in the group {GROUP}, so no cell is registered and no host is mapped.")
    cells = _parsed(tuple(tuple(item.items()) for item in inputs.get(LIST)))
    shared = {option: inputs.get(f"edpm_nova_cells_{option}") for option in _SHARED}
    split_command(shared["nova_manage"], "edpm_nova_cells_nova_manage")
    if shared["purge"] and not cells:
        raise OperatorError(f"edpm_nova_cells_purge is set, but {LIST} is empty. List the cells to keep.")
    if (timeout := inputs.get("edpm_nova_cells_wait_timeout")) < 0:
        raise OperatorError(f"edpm_nova_cells_wait_timeout is {timeout}. Give a number of seconds from 0 up.")
    return Settings(control and str(control), _identity.host_name(inputs), cells, shared, timeout)


@functools.lru_cache(maxsize=64)
def _parsed(items: tuple[tuple[tuple[str, Any], ...], ...]) -> tuple[Wanted, ...]:
    return tuple(parse([dict(item) for item in items], LIST))


def question(settings: Settings) -> None:
    """The role never looks at the compute host."""


def request(settings: Settings) -> dict[str, Any]:
    """What one host asks of the control host, as data that a task can register."""
    return {**dataclasses.asdict(settings), "cells": [dataclasses.asdict(cell) for cell in settings.cells]}


def registration(requests: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The arguments of nova_cell_register that give all these hosts their cells."""
    shared = _agreed(requests, _SHARED)
    cells: dict[str, tuple[str, Mapping[str, Any]]] = {}
    for host, asked in requests.items():
        for cell in asked["cells"]:
            first, known = cells.setdefault(cell["uuid"] or cell["name"], (host, cell))
            if differing := [key for key in cell if cell[key] != known[key]]:
                raise OperatorError(
                    f"{LIST}: {first} and {host} disagree on the {differing[0]} of the cell "
                    f"{cell['name'] or cell['uuid']}. Define the cell in one place. Nothing was changed."
                )
    listed = [{key: value for key, value in cell.items() if value is not None} for _, cell in cells.values()]
    parse(listed, f"{LIST} of all hosts")
    return {**shared, "cells": listed}


def discovery(requests: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The arguments of nova_cell_register that map all these hosts."""
    return {
        **_agreed(requests, ("nova_manage", "config_file")),
        "wait_for_hosts": [asked["host_name"] for asked in requests.values()],
        "wait_timeout": max(asked["wait_timeout"] for asked in requests.values()),
    }


def refuse_purging_others(kept: list[dict[str, Any]], host: str, inputs: Inputs) -> None:
    """A host outside this run, as under --limit, may list cells that the hosts inside do not."""
    known = {cell[key] for cell in kept for key in ("name", "uuid") if key in cell}
    for cell in parse(inputs.get(LIST), f"{LIST} of {host}"):
        if cell.state == "present" and (cell.uuid or cell.name) not in known:
            raise OperatorError(
                f"edpm_nova_cells_purge would delete the cell {cell.label}, which {host} lists, and that host is not "
                f"part of this run. Give all hosts the same {LIST}. Nothing was changed."
            )


def _agreed(requests: Mapping[str, Mapping[str, Any]], options: tuple[str, ...]) -> dict[str, Any]:
    (first, leading), *others = requests.items()
    for host, asked in others:
        for option in options:
            if asked["shared"][option] != leading["shared"][option]:
                raise OperatorError(
                    f"{first} and {host} disagree on edpm_nova_cells_{option}. "
                    "Give all hosts the same value. Nothing was changed."
                )
    return {option: leading["shared"][option] for option in options if leading["shared"][option] not in (None, "")}
