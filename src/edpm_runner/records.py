"""The tables of records and claims. Each function works inside its caller's transaction."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from .decide import Record
from .state import State

Records = dict[str, dict[str, Record]]


def load(db: Connection, hosts: Iterable[str]) -> Records:
    """By host and role. A damaged row counts as no record."""
    found: Records = defaultdict(dict)
    for host in hosts:
        for role, body, seal in db.execute("SELECT role, body, seal FROM records WHERE host = ?", (host,)):
            if seal == _seal(host, role, body):
                found[host][role] = Record(**json.loads(body))
    return found


def all_hosts(db: Connection) -> list[str]:
    return [host for (host,) in db.execute("SELECT DISTINCT host FROM records")]


def save(db: Connection, host: str, records: Mapping[str, Record]) -> None:
    for role, record in records.items():
        body = json.dumps(vars(record), separators=(",", ":"))
        db.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", (host, role, body, _seal(host, role, body)))
        db.execute("REPLACE INTO places VALUES (?, ?)", (host, record.place))


def withdraw(db: Connection, host: str, records: Mapping[str, Record], why: str) -> None:
    save(db, host, {role: dataclasses.replace(record, withdrawn=why) for role, record in records.items()})


def forget(db: Connection, host: str) -> None:
    db.execute("DELETE FROM records WHERE host = ?", (host,))
    db.execute("DELETE FROM places WHERE host = ?", (host,))


def hosts_at(db: Connection, places: set[str]) -> list[str]:
    return [host for host, place in db.execute("SELECT host, place FROM places") if place in places]


def claimants(db: Connection, state: State) -> set[str]:
    """The living runs that have claims. The claims of dead runs are dropped."""
    found = {run_id for (run_id,) in db.execute("SELECT DISTINCT run_id FROM claims")}
    dead = {run_id for run_id in found if not state.is_alive(run_id)}
    for run_id in dead:
        release(db, run_id)
    return found - dead


def holders(db: Connection, state: State, names: set[str]) -> set[str]:
    """The living runs that have claimed any of the names."""
    living = claimants(db, state)
    return living & {run_id for name, run_id in db.execute("SELECT name, run_id FROM claims") if name in names}


def claim(db: Connection, run_id: str, names: set[str]) -> None:
    db.executemany("INSERT INTO claims VALUES (?, ?)", ((name, run_id) for name in names))


def release(db: Connection, run_id: str) -> None:
    db.execute("DELETE FROM claims WHERE run_id = ?", (run_id,))


def _seal(host: str, role: str, body: str) -> str:
    return hashlib.sha256(f"{host}\0{role}\0{body}".encode()).hexdigest()[:16]
