"""The name by which Nova, its peers and its certificates know a host."""

from __future__ import annotations

from .._inputs import Inputs


def host_name(inputs: Inputs) -> str:
    return str(inputs.get("canonical_hostname") or inputs.other("inventory_hostname"))
