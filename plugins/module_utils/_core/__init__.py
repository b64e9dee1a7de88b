"""What every role is built from. It knows no role."""

from .change import Change, bookkeeping, carry_out
from .component import Certificate, Component, Identifier, Wanted
from .errors import UNCHANGED, OperatorError, UnhealthyError, following
from .finding import Finding
from .host import Host
from .listing import listed

__all__ = [
    "UNCHANGED", "Certificate", "Change", "Component", "Finding", "Host", "Identifier", "OperatorError",
    "UnhealthyError", "Wanted", "bookkeeping", "carry_out", "following", "listed",
]  # fmt: skip
