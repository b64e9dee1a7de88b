"""Checks what a task asks of socket units, and writes it as drop-ins. Does no I/O."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import OperatorError

_NAME = re.compile(r"\w[\w:.@-]*", re.ASCII)
_ADDRESS = re.compile(r"(?:(?P<v4>[\d.]+):|\[(?P<v6>[^]]+)\]:)?(?P<port>\d{1,5})(?:%[\w.-]+)?", re.ASCII)
_OTHER_UNITS = (".service", ".target", ".timer", ".mount", ".path")


@dataclass(frozen=True)
class Request:
    """None leaves a facet as it is. An empty drop_in removes the file."""

    name: str
    active: bool | None = None
    enabled: bool | None = None
    masked: bool | None = None
    drop_in: str | None = None


def parse(items: Sequence[Mapping[str, Any]]) -> list[Request]:
    requests: dict[str, Request] = {}
    for item in items:
        try:
            request = _request(item)
            if requests.setdefault(request.name, request) is not request:
                raise ValueError("it is listed twice. Merge the two entries")
        except ValueError as error:
            raise OperatorError(f"Socket {item['name']!r}: {error}. Nothing was changed.") from None
    return list(requests.values())


def _request(item: Mapping[str, Any]) -> Request:
    name, state, masked = item["name"], item.get("state"), item.get("masked")
    if not _NAME.fullmatch(name) or name.endswith(_OTHER_UNITS):
        raise ValueError("that is not the name of a socket unit. Give one such as virtqemud.socket")
    if masked and (state == "started" or item.get("enabled")):
        raise ValueError("a masked socket cannot be started or enabled. Ask for one or the other")
    streams, options = item.get("listen_stream"), item.get("options")
    return Request(
        name=name if name.endswith(".socket") else f"{name}.socket",
        active=False if masked else state and state == "started",
        enabled=item.get("enabled"),
        masked=masked,
        drop_in=None if streams is None and options is None else drop_in(streams or [], options or {}),
    )


def drop_in(streams: Sequence[str], options: Mapping[str, Any]) -> str:
    settings = dict(options)
    if "ListenStream" in settings:
        raise ValueError("give ListenStream as listen_stream, not in options")
    # Every address is judged, so the list must not be cut short.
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


def _text(key: str, value: Any) -> str:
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
