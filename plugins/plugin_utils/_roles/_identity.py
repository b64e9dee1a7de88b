"""The name by which Nova, its peers and its certificates know a host."""

from __future__ import annotations

from .._inputs import Inputs
from . import _addresses


def host_name(inputs: Inputs) -> str:
    if given := inputs.get("canonical_hostname"):
        return _addresses.name_or_address("canonical_hostname", given)
    return _addresses.name_or_address(
        "canonical_hostname is not set, and the name in the inventory cannot serve", inputs.other("inventory_hostname")
    )
