"""The batches in which a playbook takes its hosts, and the canaries that go first."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ansible.utils.helpers import pct_to_int

from ...module_utils._core import OperatorError
from .._inputs.reader import Inputs

_SIZE = re.compile(r"[0-9]{1,9}|([1-9][0-9]?|100)%")


@dataclass(frozen=True)
class Rollout:
    """The keywords of the play that changes hosts."""

    serial: list[str]
    max_fail_percentage: int


def batch_sizes(inputs: Inputs, variable: str) -> list[str]:
    """The sizes as a play's `serial` takes them, or none if one of them is not a size."""
    # `-e edpm_serial=[1,25%]` arrives as text, which may have been split at its commas.
    sizes = [str(size).strip("[]'\" ") for size in inputs.get(variable)]
    return [size.lstrip("0") or "0" for size in sizes] if all(map(_SIZE.fullmatch, sizes)) else []


def rollout(inputs: Inputs) -> Rollout:
    if not (serial := batch_sizes(inputs, "edpm_serial")):
        raise OperatorError("edpm_serial must be a number of hosts, a percentage, or a list such as [1, 10, 25%].")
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
