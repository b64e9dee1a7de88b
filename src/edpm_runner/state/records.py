"""The tables of records, statuses and claims. Each function works inside its caller's transaction."""

import dataclasses
import hashlib
import json
from collections.abc import Collection, Mapping
from sqlite3 import Connection
from typing import Any

from ..core.decide import Record
from .directory import State


def load(db: Connection, host: str) -> dict[str, Record]:
    """By role. A damaged row counts as no record."""
    rows = db.execute("SELECT role, body, seal FROM records WHERE host = ?", (host,))
    return {role: Record(**json.loads(body)) for role, body, stored in rows if stored == _checksum(host, role, body)}


def save(db: Connection, host: str, records: Mapping[str, Record]) -> None:
    for role, record in records.items():
        body = json.dumps(vars(record), separators=(",", ":"))
        db.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (host, role, body, _checksum(host, role, body)))
        db.execute("REPLACE INTO places VALUES (?, ?)", (host, record.place))


def invalidate(db: Connection, host: str, records: Mapping[str, Record], why: str) -> None:
    save(db, host, {role: dataclasses.replace(record, withdrawn=why) for role, record in records.items()})


def forget(db: Connection, host: str) -> None:
    for table in ("records", "places", "statuses"):
        db.execute(f"DELETE FROM {table} WHERE host = ?", (host,))


def status(db: Connection, host: str) -> dict[str, Any]:
    """The fields of its HostStatus that runs have found."""
    row = db.execute("SELECT body, seal FROM statuses WHERE host = ?", (host,)).fetchone()
    return dict(json.loads(row[0])) if row and row[1] == _checksum(host, "", row[0]) else {}


def note_status(db: Connection, host: str, fields: Mapping[str, Any], deployed: Collection[str]) -> None:
    """The roles that were deployed have no drift left."""
    known = status(db, host)
    if fields or known:
        body = json.dumps({**known, "drift": sorted({*known.get("drift", ())} - {*deployed}), **fields})
        db.execute("REPLACE INTO statuses VALUES (?, ?, ?)", (host, body, _checksum(host, "", body)))


def hosts_at(db: Connection, places: set[str]) -> set[str]:
    return {host for host, place in db.execute("SELECT host, place FROM places") if place in places}


def claimants(db: Connection, state: State) -> set[str]:
    """The living runs that have claims. The claims of dead runs are dropped."""
    found = {run_id for (run_id,) in db.execute("SELECT DISTINCT run_id FROM claims")}
    dead = {run_id for run_id in found if not state.is_alive(run_id)}
    for run_id in dead:
        release(db, run_id)
    return found - dead


def holders(db: Connection, state: State, names: set[str], *, shared: bool = False) -> set[str]:
    """The living runs whose claims are in the way of one on any of the names. Shared claims go together."""
    living, rows = claimants(db, state), db.execute("SELECT name, run_id FROM claims")
    return living & {run for name, run in rows if (name if shared else name.removeprefix(f"shared {run} ")) in names}


def claim(db: Connection, run_id: str, names: set[str], *, shared: bool = False) -> None:
    prefix = f"shared {run_id} " * shared
    db.executemany("INSERT INTO claims VALUES (?, ?)", ((prefix + name, run_id) for name in names))


def release(db: Connection, run_id: str) -> None:
    db.execute("DELETE FROM claims WHERE run_id = ?", (run_id,))


def _checksum(host: str, role: str, body: str) -> str:
    return hashlib.sha256(f"{host}\0{role}\0{body}".encode()).hexdigest()[:16]
