"""What other roles may know of edpm_ovn's variables."""

from ..._inputs.reader import Inputs
from .external_ids import given, remote


def southbound(inputs: Inputs) -> str:
    """The chassis's ovn-remote."""
    return remote(inputs, given(inputs))[0]
