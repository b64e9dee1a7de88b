"""Judges the inputs of a whole fleet in one pass on the controller."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ...module_utils._core.listing import listed
from .._inputs import spec as _spec
from .._inputs.reader import Inputs
from .._inputs.variables import NeedsHost
from .._roles.catalog import resolver

_MAX_SHOWN = 20
_OWN_TO_A_HOST = (
    "canonical_hostname",
    "ctlplane_ip",
    "edpm_libvirt_host_uuid",
    "edpm_nova_compute_id",
    "edpm_nova_migration_address",
)


class Findings:
    """Messages, each said once however many hosts it concerns."""

    def __init__(self) -> None:
        self._hosts: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, host: str, messages: Iterable[str]) -> None:
        for message in messages:
            self._hosts[message][host] = None

    def lines(self) -> list[str]:
        lines = [f"{listed(hosts, 3)}: {message}" for message, hosts in self._hosts.items()]
        return lines if len(lines) <= _MAX_SHOWN else [*lines[:_MAX_SHOWN], f"And {len(lines) - _MAX_SHOWN} more."]


class Identities:
    """Finds the names, addresses and UUIDs that several hosts claim, as after a line of the inventory was copied."""

    def __init__(self) -> None:
        self._hosts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def add(self, inputs: Inputs) -> None:
        for name in _OWN_TO_A_HOST:
            if value := inputs.read.get(name):
                self._hosts[name, value.lower()][inputs.host] = None

    def warn_of_shared(self, warnings: Findings) -> None:
        """No error, since sites behind different execution nodes may use the same addresses."""
        for (name, value), hosts in self._hosts.items():
            for host in hosts if len(hosts) > 1 else ():
                warnings.add(host, [f"{name} is {value} on each of these hosts. Give each its own."])


def execution_node(look_up: Callable[[str], Any]) -> str:
    """Empty for the controller, which `false` also means."""
    node = look_up("edpm_execution_node")
    return "" if node is None or node is False else str(node).strip()


def judge(host: str, role: str, look_up: Callable[[str], Any]) -> Inputs:
    """Resolve a role as far as the controller can. Raises OperatorError."""
    inputs = Inputs(host, look_up)
    try:
        resolver(role).resolve(inputs)
    except NeedsHost as need:
        inputs.cannot_know(str(need))
        for name in _spec.options_of(role):
            with contextlib.suppress(NeedsHost):
                inputs.get(name)
    return inputs
