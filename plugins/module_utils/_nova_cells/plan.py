"""Cells: what was asked for, and the steps from what Nova has to that. Does no I/O."""

from __future__ import annotations

import uuid as uuids
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from .._core import OperatorError, listed
from . import urls

CELL0 = "00000000-0000-0000-0000-000000000000"
URL_OPTIONS = ("transport_url", "database_connection")
MAX_CELLS = 1000
MOST_NAMED = 20


@dataclass(frozen=True)
class WantedCell:
    """None leaves a property as it is."""

    name: str | None = None
    uuid: str | None = None
    transport_url: str | None = None
    database_connection: str | None = None
    disabled: bool | None = None
    state: str = "present"

    @property
    def label(self) -> str:
        return self.name or self.uuid or ""

    @property
    def urls(self) -> list[str]:
        return [url for url in (self.transport_url, self.database_connection) if url]


@dataclass(frozen=True)
class Cell:
    """A cell as Nova stores it. `expanded` has the URLs as Nova uses them, which differ for a template."""

    name: str
    uuid: str
    transport_url: str
    database_connection: str
    disabled: bool = False
    expanded: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or self.uuid

    def has(self, url: str) -> bool:
        return url in (self.transport_url, self.database_connection, *self.expanded)

    def public(self) -> dict[str, object]:
        masked = {option: urls.mask(getattr(self, option)) for option in URL_OPTIONS}
        return {"name": self.name, "uuid": self.uuid or None, **masked, "disabled": self.disabled}


@dataclass(frozen=True)
class Step:
    before: Cell | None
    after: Cell | None

    @property
    def cell(self) -> Cell:
        return cast(Cell, self.after or self.before)


def parse(items: Sequence[Mapping[str, Any]], where: str) -> list[WantedCell]:
    """Validate a list of cells without knowing Nova's. `where` names the list in messages."""
    if len(items) > MAX_CELLS:
        raise OperatorError(f"{where} has {len(items)} cells, and the limit is {MAX_CELLS}.")
    wanted = []
    for index, item in enumerate(items):
        try:
            wanted.append(_parse_one(item))
        except OperatorError as error:
            name = f" ({item['name']!r})" if item.get("name") else ""
            raise OperatorError(f"{where}[{index}]{name}: {error} Nothing was changed.") from None
    for option in ("name", "uuid", *URL_OPTIONS):
        seen: dict[str, WantedCell] = {}
        for cell in wanted:
            value = getattr(cell, option)
            if value and (option == "uuid" or cell.state == "present" or not cell.uuid):
                first = seen.setdefault(value, cell)
                if first is not cell:
                    raise OperatorError(
                        f"{where}: {first.label} and {cell.label} have the same {option}. "
                        "Give each cell its own. Nothing was changed."
                    )
    return wanted


def _parse_one(item: Mapping[str, Any]) -> WantedCell:
    texts = {key: str(item[key]).strip() for key in ("name", "uuid", *URL_OPTIONS) if item.get(key) is not None}
    if empty := [key for key, text in texts.items() if not text]:
        raise OperatorError(f"{empty[0]} is empty. Give it a value, or leave it out.")
    name, uuid = texts.get("name"), texts.get("uuid")
    if not (name or uuid):
        raise OperatorError("a cell needs a name or a uuid.")
    if name and not (name.isprintable() and len(name) <= 255):
        raise OperatorError("a name is one line of at most 255 characters.")
    try:
        uuid = uuid and str(uuids.UUID(uuid))
    except ValueError:
        raise OperatorError(f"uuid {uuid!r} is not a UUID. Use the one that nova_cell_info shows.") from None
    if item.get("state") == "absent":
        return WantedCell(name, uuid, state="absent")
    for option in URL_OPTIONS:
        if option in texts:
            urls.check(option, texts[option])
    cell = WantedCell(name, uuid, texts.get("transport_url"), texts.get("database_connection"), item.get("disabled"))
    if _is_cell0(cell):
        if cell.disabled:
            raise OperatorError("cell0 cannot be disabled.")
        if cell.transport_url not in (None, urls.NO_TRANSPORT):
            raise OperatorError("cell0 has no message queue. Leave its transport_url out.")
    elif cell.transport_url == urls.NO_TRANSPORT:
        raise OperatorError("only cell0 can do without a message queue. Give this cell a transport_url.")
    return cell


def _is_cell0(cell: WantedCell) -> bool:
    return cell.uuid == CELL0 if cell.uuid else cell.name == "cell0"


def plan(found: Sequence[Cell], wanted: Sequence[WantedCell], *, purge: bool, keep: Iterable[str] = ()) -> list[Step]:
    """Deletions come first, since they free names and URLs, and since only Nova can tell whether it allows them."""
    doomed = {item.uuid for item in wanted if item.state == "absent" and item.uuid}
    claimed: dict[str, WantedCell] = {}
    steps = []
    for item in wanted:
        before = _match(item, [cell for cell in found if item.uuid or cell.uuid not in doomed])
        if before and claimed.setdefault(before.uuid, item) is not item:
            raise OperatorError(
                f"{claimed[before.uuid].label} and {item.label} both mean the cell {before.uuid}. "
                "List it once. Nothing was changed."
            )
        after = None if item.state == "absent" else _updated(before, item) if before else _created(item)
        if before != after:
            steps.append(Step(before, after))
    if purge:
        spared = {CELL0, *claimed, *(spelling for entry in keep for spelling in _spellings(entry))}
        steps += [Step(cell, None) for cell in found if not spared & {cell.uuid, cell.name}]
    _refuse_clashes(found, steps)
    return sorted(steps, key=lambda step: (step.after is not None, step.before is None))


def _spellings(entry: str) -> set[str]:
    """What a name or a UUID may stand for, read as leniently as a cell's own name and uuid are."""
    try:
        return {entry, entry.strip(), str(uuids.UUID(entry.strip()))}
    except ValueError:
        return {entry, entry.strip()}


def _match(item: WantedCell, found: Sequence[Cell]) -> Cell | None:
    if item.uuid:
        matches = [cell for cell in found if cell.uuid == item.uuid]
    else:
        matches = [cell for cell in found if cell.name == item.name or (_is_cell0(item) and cell.uuid == CELL0)]
    if len(matches) > 1:
        raise OperatorError(
            f"Nova has {len(matches)} cells named {item.name}: {', '.join(cell.uuid for cell in matches)}. "
            "Say by uuid which one you mean, and rename or delete the others. Nothing was changed."
        )
    return matches[0] if matches else None


def _created(item: WantedCell) -> Cell:
    cell0 = _is_cell0(item)
    if item.uuid and not cell0:
        raise OperatorError(
            f"Nova has no cell with the uuid {item.uuid}, and it chooses a new cell's uuid itself. "
            "Correct the uuid, or leave it out to create the cell. Nothing was changed."
        )
    transport = urls.NO_TRANSPORT if cell0 else item.transport_url
    if not (transport and item.database_connection):
        raise OperatorError(
            f"The cell {item.label} does not exist, and cannot be created without its "
            f"{'database_connection' if transport else 'transport_url'}. Nothing was changed."
        )
    return Cell(item.name or "cell0", CELL0 if cell0 else "", transport, item.database_connection, bool(item.disabled))


def _updated(cell: Cell, item: WantedCell) -> Cell:
    def url(asked: str | None, stored: str) -> str:
        return asked if asked and not cell.has(asked) else stored

    return replace(
        cell,
        name=item.name or cell.name,
        transport_url=url(item.transport_url, cell.transport_url),
        database_connection=url(item.database_connection, cell.database_connection),
        disabled=cell.disabled if item.disabled is None else item.disabled,
    )


def _refuse_clashes(found: Sequence[Cell], steps: Sequence[Step]) -> None:
    """A name or URL is taken until its cell is deleted, so that no order of steps, and no kill, can mix two cells."""
    deleted = {step.cell.uuid for step in steps if step.after is None}
    for step in (step for step in steps if step.after):
        for other in (other for other in found if other.uuid not in deleted and other.uuid != step.cell.uuid):
            taken = [option for option in URL_OPTIONS if other.has(getattr(step.cell, option))]
            if other.name == step.cell.name and not (step.before and step.before.name == other.name):
                taken.append("name")
            if taken:
                hint = "" if step.before else " To rename that cell, give its uuid with the new name."
                raise OperatorError(
                    f"The cell {step.cell.label} would get the {taken[0]} of the cell {other.label} ({other.uuid}). "
                    f"Each cell needs its own.{hint} Nothing was changed."
                )


def refuse_occupied(steps: Iterable[Step], hosts: Mapping[str, str]) -> None:
    """hosts maps each mapped host to its cell's UUID."""
    for step in steps:
        if step.after is None and (inside := [host for host, uuid in hosts.items() if uuid == step.cell.uuid]):
            names = listed(sorted(inside), MOST_NAMED)
            raise OperatorError(
                f"The cell {step.cell.label} cannot be deleted while it has hosts: {names}. "
                "Remove them from the cloud first, or keep the cell in the list. Nothing was changed."
            )


def describe(step: Step) -> dict[str, object]:
    """A diff for Ansible. It says that a password differs, and never shows one."""
    before, after = (cell.public() if cell else {} for cell in (step.before, step.after))
    for option in URL_OPTIONS:
        if before.get(option) == after.get(option) and getattr(step.before, option) != getattr(step.after, option):
            after[option] = f"{after[option]} (the hidden part differs)"
    header = f"cell {step.cell.label}"
    return {"before_header": header, "after_header": header, "before": before, "after": after}
