"""Judges the inputs of a whole fleet in one pass on the controller."""

from __future__ import annotations

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible.utils.helpers import pct_to_int

from ..module_utils._errors import OperatorError
from . import _spec
from ._inputs import Inputs
from ._resolver import resolver
from ._roles import edpm_verify
from ._variables import NeedsHost

_MAX_SHOWN = 20


class Findings:
    """Messages, each said once however many hosts it concerns."""

    def __init__(self) -> None:
        self._hosts: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, host: str, messages: Iterable[str]) -> None:
        for message in messages:
            self._hosts[message][host] = None

    def lines(self) -> list[str]:
        lines = [f"{_some(list(hosts))}: {message}" for message, hosts in self._hosts.items()]
        return lines if len(lines) <= _MAX_SHOWN else [*lines[:_MAX_SHOWN], f"And {len(lines) - _MAX_SHOWN} more."]


def _some(hosts: Sequence[str]) -> str:
    return ", ".join(hosts[:3]) + (f" and {len(hosts) - 3} more" if len(hosts) > 3 else "")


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


@dataclass(frozen=True)
class Rollout:
    """The keywords of the play that changes hosts."""

    serial: list[str]
    max_fail_percentage: int


def rollout(inputs: Inputs) -> Rollout:
    # `-e edpm_serial=[1,5]` arrives as text, split at its commas.
    serial = [str(size).strip("[]'\" ") for size in inputs.get("edpm_serial")]
    if not serial or not all(re.fullmatch(r"[0-9]+|([1-9][0-9]?|100)%", size) for size in serial):
        raise OperatorError("edpm_serial must be a number of hosts, a percentage, or a list such as [1, 10, 25%].")
    edpm_verify.resolve(inputs)  # The canary's check must not be the first to read these.
    percentage = inputs.get("edpm_max_fail_percentage")
    if not 0 <= percentage <= 100:
        raise OperatorError(f"edpm_max_fail_percentage is {percentage}, and must be from 0 to 100.")
    if percentage and inputs.get("edpm_any_errors_fatal"):
        inputs.warn("edpm_max_fail_percentage has no effect until edpm_any_errors_fatal is set to false.")
    # Ansible's any_errors_fatal would let an unreachable host halt the others. A limit of 0% counts only failures.
    return Rollout(serial, 0 if inputs.get("edpm_any_errors_fatal") else percentage)


def canaries(serial: Sequence[str], due: Mapping[str, Collection[str]]) -> tuple[list[str], list[str]]:
    """The hosts that go first and are verified, and the batches' sizes with room for them.

    due has each host's roles. The canaries together run every role that is due, so that a host that is pending for
    another reason does not stand in for them. There are none if one batch takes all hosts; to Ansible, 0 means that.
    """
    size = pct_to_int(serial[0], len(due))
    if not 0 < size < len(due):
        return [], list(serial)
    chosen, uncovered = [], {role for roles in due.values() for role in roles}
    while uncovered:
        chosen.append(host := max(due, key=lambda name: len(uncovered.intersection(due[name]))))
        uncovered -= set(due[host])
    batches = max(math.ceil(len(chosen) / size), 1)
    return list(dict.fromkeys([*chosen, *due]))[: batches * size], [*[serial[0]] * (batches - 1), *serial]
