"""The name and the UUIDs by which Nova, its peers and its certificates know a host."""

import uuid

from ...module_utils._core import OperatorError
from . import addresses
from .reader import Inputs


def host_name(inputs: Inputs) -> str:
    if given := inputs.get("canonical_hostname"):
        return addresses.name_or_address("canonical_hostname", given)
    return addresses.name_or_address(
        "canonical_hostname is not set, and the name in the inventory cannot serve", inputs.other("inventory_hostname")
    )


def given_uuid(inputs: Inputs, variable: str, hint: str) -> str | None:
    text = inputs.get(variable)
    try:
        return str(uuid.UUID(text)) if text else None
    except ValueError:
        raise OperatorError(f"{variable}: {text!r} is not a UUID. {hint}") from None
