"""Resolves edpm_nova_cells. Its steps run once for many hosts, so their settings are also merged here."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils._core import OperatorError
from ....module_utils._nova_cells.manage import split_command
from ....module_utils._nova_cells.plan import WantedCell, parse
from ..._inputs import identity
from ..._inputs.reader import Inputs

GROUP = "nova_control"
LIST = "edpm_nova_cells_list"
# Each is a variable of the role and an option of nova_cell_register, and has one value for the whole cloud.
_SHARED = ("nova_manage", "config_file", "purge", "sync_database", "restart_command")


@dataclass(frozen=True)
class Settings:
    control: str | None
    host_name: str
    # A host whose nova-compute is kept stopped may never report to a cell.
    expected: bool
    cells: tuple[WantedCell, ...]
    shared: Mapping[str, object]
    wait_timeout: int

    @classmethod
    def from_registered(cls, data: Mapping[str, Any]) -> Settings:
        return cls(**{**data, "cells": tuple(WantedCell(**cell) for cell in data["cells"])})


def resolve(inputs: Inputs) -> Settings:
    control = next(iter(inputs.group(GROUP)), None)
    if control is None:
        inputs.warn(f"The inventory has no host in the group {GROUP}, so no cell is registered and no host is mapped.")
    cells = listed_by(inputs)
    shared = {option: inputs.get(f"edpm_nova_cells_{option}") for option in _SHARED}
    split_command(shared["nova_manage"], "edpm_nova_cells_nova_manage")
    if shared["purge"] and not cells:
        raise OperatorError(f"edpm_nova_cells_purge is set, but {LIST} is empty. List the cells to keep.")
    timeout = inputs.number("edpm_nova_cells_wait_timeout", 0)
    name, expected = identity.host_name(inputs), inputs.get("edpm_nova_enabled")
    return Settings(control and str(control), name, expected, cells, shared, timeout)


def listed_by(inputs: Inputs) -> tuple[WantedCell, ...]:
    return _parsed(tuple(tuple(item.items()) for item in inputs.get(LIST)))


@functools.lru_cache(maxsize=64)
def _parsed(items: tuple[tuple[tuple[str, Any], ...], ...]) -> tuple[WantedCell, ...]:
    return tuple(parse([dict(item) for item in items], LIST))


def registration(requests: Mapping[str, Settings], others: Mapping[str, tuple[WantedCell, ...]]) -> dict[str, object]:
    """The arguments of nova_cell_register that give the requesting hosts their cells.

    `others` has the lists of the hosts outside the run. Their cells are not registered, contradicted or purged.
    """
    shared = _agreed(requests, _SHARED)
    ours = {host: asked.cells for host, asked in requests.items()}
    cells, everyones = _joined(ours), _joined({**ours, **others})
    parse([dataclasses.asdict(cell) for cell in everyones], f"{LIST} of all hosts")
    registered = set(cells)
    return {
        **shared,
        "cells": [{key: value for key, value in vars(cell).items() if value is not None} for cell in cells],
        "keep": [cell.uuid or cell.name for cell in everyones if cell not in registered and cell.state == "present"],
    }


def _joined(lists: Mapping[str, tuple[WantedCell, ...]]) -> list[WantedCell]:
    cells: dict[str | None, tuple[str, WantedCell]] = {}
    for host, listed in lists.items():
        for cell in listed:
            first, known = cells.setdefault(cell.uuid or cell.name, (host, cell))
            if differing := [key for key, value in vars(cell).items() if value != getattr(known, key)]:
                raise OperatorError(
                    f"{LIST}: {first} and {host} disagree on the {differing[0]} of the cell {cell.label}. "
                    "Define the cell in one place. Nothing was changed."
                )
    return [cell for _host, cell in cells.values()]


def discovery(requests: Mapping[str, Settings]) -> dict[str, object]:
    """The arguments of nova_cell_register that map all these hosts."""
    return {
        **_agreed(requests, ("nova_manage", "config_file")),
        "wait_for_hosts": [asked.host_name for asked in requests.values() if asked.expected],
        "wait_timeout": max(asked.wait_timeout for asked in requests.values()),
    }


def _agreed(requests: Mapping[str, Settings], options: tuple[str, ...]) -> dict[str, object]:
    (first, leading), *others = requests.items()
    for host, asked in others:
        for option in options:
            if asked.shared[option] != leading.shared[option]:
                raise OperatorError(
                    f"{first} and {host} disagree on edpm_nova_cells_{option}. "
                    "Give all hosts the same value. Nothing was changed."
                )
    return {option: leading.shared[option] for option in options if leading.shared[option] not in (None, "")}
