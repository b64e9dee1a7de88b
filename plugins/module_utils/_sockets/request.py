"""Checks what a task asks of socket units, and writes it as drop-ins. Does no I/O."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .._core import OperatorError

_NAME = re.compile(r"\w[\w:.@-]*", re.ASCII)
_ADDRESS = re.compile(r"(?:(?P<v4>[\d.]+):|\[(?P<v6>[^]]+)\]:)?(?P<port>\d{1,5})(?:%[\w.-]+)?", re.ASCII)
_OTHER_UNITS = (".service", ".target", ".timer", ".mount", ".path")


@dataclass(frozen=True)
class Request:
    """The options of systemd_socket_unit for one socket. None leaves a facet as it is."""

    name: str
    state: str | None = None
    enabled: bool | None = None
    masked: bool | None = None
    listen_stream: Sequence[str] | None = None
    options: Mapping[str, object] | None = None

    @property
    def active(self) -> bool | None:
        return False if self.masked else None if self.state is None else self.state == "started"

    @property
    def drop_in(self) -> str | None:
        """An empty one removes the file."""
        unsaid = self.listen_stream is None and self.options is None
        return None if unsaid else drop_in(self.listen_stream or [], self.options or {})


def validated(requests: Iterable[Request]) -> list[Request]:
    """With the units' full names."""
    named: dict[str, Request] = {}
    for request in requests:
        name = f"{request.name.removesuffix('.socket')}.socket"
        try:
            if not _NAME.fullmatch(request.name) or request.name.endswith(_OTHER_UNITS):
                raise ValueError("that is not the name of a socket unit. Give one such as virtqemud.socket")
            if request.masked and (request.state == "started" or request.enabled):
                raise ValueError("a masked socket cannot be started or enabled. Ask for one or the other")
            if name in named:
                raise ValueError("it is listed twice. Merge the two entries")
            drop_in(request.listen_stream or [], request.options or {})
        except ValueError as error:
            raise OperatorError(f"Socket {request.name!r}: {error}. Nothing was changed.") from None
        named[name] = replace(request, name=name)
    return list(named.values())


def drop_in(streams: Sequence[str], options: Mapping[str, object]) -> str:
    settings = dict(options)
    if "ListenStream" in settings:
        raise ValueError("give ListenStream as listen_stream, not in options")
    # Every address is validated, so the list must not be cut short.
    if [stream for stream in streams if _names_an_address(stream)]:
        settings.setdefault("FreeBind", True)  # At boot the address may come up after the socket.
    # An empty value clears what the unit itself and earlier drop-ins listen on.
    lines = [f"ListenStream={_text('listen_stream', stream)}" for stream in (["", *streams] if streams else [])]
    for key, value in sorted(settings.items()):
        if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", key):
            raise ValueError(f"{key!r} in options is not the name of a [Socket] setting, such as SocketMode")
        lines += [f"{key}={_text(key, each)}" for each in (value if isinstance(value, list) else [value])]
    return "\n".join(["# Written by edpm.compute.", "[Socket]", *lines, ""]) if lines else ""


def _names_an_address(stream: str) -> bool:
    """systemd only logs an address that it cannot parse, so refuse such a one here."""
    if stream.startswith(("/", "@", "vsock:")):
        return False
    try:
        if not (match := _ADDRESS.fullmatch(stream)) or not 0 < int(match["port"]) < 65536:
            raise ValueError
        if match["v6"]:
            return not ipaddress.IPv6Address(match["v6"]).is_unspecified
        return bool(match["v4"]) and not ipaddress.IPv4Address(match["v4"]).is_unspecified
    except ValueError:
        raise ValueError(
            f"{stream!r} in listen_stream is not a port, ADDRESS:PORT, [IPV6]:PORT or an absolute path. "
            "systemd takes no host names"
        ) from None


def _text(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, (str, int, float)):
        raise ValueError(f"{key} must be text, a number, a boolean, or a list of those")
    if key.endswith("Mode") and not re.fullmatch(r"[0-7]{3,4}", value if isinstance(value, str) else ""):
        raise ValueError(f'{key} must be octal digits in quotes, such as "0660", since YAML reads a bare 0660 as 432')
    text = str(value)
    if (text and not text.isprintable()) or text.rstrip().endswith("\\"):
        raise ValueError(f"{key} holds a line break, a control character or a final backslash. Remove it")
    return text
