"""Names, addresses and networks as operators write them, in the one form that the services take."""

import ipaddress
import re

from ...module_utils._core import OperatorError
from .sharing import shared

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAME = re.compile(r"(?![0-9.]+$)\w[\w.-]{0,252}", re.ASCII)


def address(variable: str, text: str) -> str:
    """An IPv6 address comes back short, in lower case and without brackets."""
    try:
        return str(ipaddress.ip_address(_unscoped(text)))
    except ValueError:
        raise OperatorError(
            f"{variable}: {text!r} is not an IP address. Give one alone, with no prefix length, port or zone."
        ) from None


def name_or_address(variable: str, text: str) -> str:
    try:
        return text if _NAME.fullmatch(text) else address(variable, text)
    except OperatorError:
        raise OperatorError(
            f"{variable}: {text!r} is not a host's name or an IP address. Give one alone, in ASCII and with no port."
        ) from None


@shared
def networks(variable: str, texts: list[str]) -> list[Network]:
    """A host's address with a prefix length stands for its network."""
    return [_network(variable, text, strict=False) for text in texts]


@shared
def exact_networks(variable: str, texts: list[str]) -> list[str]:
    return [str(_network(variable, text, strict=True)) for text in texts]


def _network(variable: str, text: str, *, strict: bool) -> Network:
    try:
        return ipaddress.ip_network(_unscoped(text), strict=strict)
    except ValueError as error:
        fault = "has host bits set" if "host bits" in str(error) else "is not an address or a network"
        raise OperatorError(f"{variable}: {text!r} {fault}. Give one such as 192.0.2.0/24 or 2001:db8::/64.") from None


def _unscoped(text: str) -> str:
    if "%" in text:  # ipaddress lets any text through as an IPv6 zone, quotes and line breaks too.
        raise ValueError
    return re.sub(r"^\[([^\]]*)\](?=/|$)", r"\1", text.strip())
