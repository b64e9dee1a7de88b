"""The host's Open vSwitch database, read with one call and changed in one transaction."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core import Change, Host
from .wanted import TLS_FILES, OvnWanted

# Where Nova and the metadata agent look for the database.
LISTENER = ("127.0.0.1", 6640)
_TARGET = "ptcp:6640:127.0.0.1"
_TABLES = {
    "Open_vSwitch": "external_ids,other_config",
    "Manager": "target",
    "SSL": "private_key,certificate,ca_cert",
    "Bridge": "name,ports",
    "Port": "_uuid,name",
}
_ALWAYS_OURS = ("ovn-bridge-mappings", "ovn-cms-options")
Step = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Switch:
    external_ids: dict[str, str] = field(default_factory=dict)
    other_config: dict[str, str] = field(default_factory=dict)
    managers: Sequence[str] = ()
    ssl: Sequence[str] = ()
    bridges: dict[str, list[str]] = field(default_factory=dict)

    @property
    def integration_bridge(self) -> str:
        return self.external_ids.get("ovn-bridge", "br-int")

    @property
    def has_guests(self) -> bool:
        return any(port.startswith(("tap", "vhu")) for port in self.bridges.get(self.integration_bridge, ()))


def read(host: Host) -> Switch | None:
    """None if the database does not run."""
    if not host.which("ovs-vsctl"):
        return None
    words = (word for table, columns in _TABLES.items() for word in ("--", f"--columns={columns}", "list", table))
    if (done := host.run("ovs-vsctl", "--timeout=60", "--format=json", *words)).returncode:
        return None
    (root,), managers, ssl, bridges, ports = (json.loads(line)["data"] for line in done.stdout.splitlines())
    names = {uuid: name for (_kind, uuid), name in ports}
    return Switch(
        dict(root[0][1]),
        dict(root[1][1]),
        [target for (target,) in managers],
        tuple(ssl[0]) if ssl else (),
        {name: [names[uuid] for _kind, uuid in _members(own)] for name, own in bridges},
    )


def _members(column: list[Any]) -> list[Any]:
    """OVSDB writes a set of one as its member."""
    return column[1] if column[0] == "set" else [column]


def plan(
    host: Host, found: Switch, wanted: OvnWanted, external_ids: Mapping[str, str], ours: Mapping[str, Collection[str]]
) -> Iterator[Change]:
    """ours has the keys that earlier runs set in each column."""
    steps = [
        *_keys("external_ids", found.external_ids, external_ids, ours),
        *_keys("other_config", found.other_config, wanted.other_config, ours),
        *_bridges(found, wanted),
    ]
    if wanted.tls and found.ssl != TLS_FILES:
        steps.append(("give Open vSwitch the certificate", ["set-ssl", *TLS_FILES]))
    elif not wanted.tls and found.ssl == TLS_FILES:
        steps.append(("take the certificate from Open vSwitch", ["del-ssl"]))
    if not any(re.fullmatch(r"ptcp:6640(:127.0.0.1|:0.0.0.0)?", target) for target in found.managers):
        create = ["--id=@new", "create", "Manager", f'target="{_TARGET}"', "inactivity_probe=60000"]
        steps.append((f"listen at {_TARGET}", [*create, "--", "add", "Open_vSwitch", ".", "manager_options", "@new"]))
    if steps:
        command = ["ovs-vsctl", "--timeout=120", *(word for _text, words in steps for word in ("--", *words))]
        lines = tuple(text for text, _words in steps)
        yield Change("configure Open vSwitch", lambda: host.output(*command), lines, "\n".join([*lines, ""]))


def _keys(
    column: str, found: Mapping[str, str], wanted: Mapping[str, str], ours: Mapping[str, Collection[str]]
) -> Iterator[Step]:
    """OVSDB's strings are JSON's."""
    for key, value in wanted.items():
        if found.get(key) != value:
            setting = f"{column}:{json.dumps(key)}={json.dumps(value)}"
            yield f"set {column}:{key} to {value}", ["set", "Open_vSwitch", ".", setting]
    for key in sorted(found.keys() & {*ours.get(column, ()), *_ALWAYS_OURS} - wanted.keys()):
        yield f"remove {column}:{key}", ["remove", "Open_vSwitch", ".", column, json.dumps(key)]


def _bridges(found: Switch, wanted: OvnWanted) -> Iterator[Step]:
    for bridge, interfaces in wanted.bridges.items():
        if bridge not in found.bridges:
            yield f"add the bridge {bridge}", ["add-br", bridge]
        for name in (name for name in interfaces if name not in found.bridges.get(bridge, ())):
            yield f"add {name} to {bridge}", ["add-port", bridge, name]
