"""What `verify` asks libvirt itself, whichever roles the host has."""

from __future__ import annotations

from xml.etree import ElementTree

from .._core.errors import OperatorError
from .._core.timeouts import within
from .._virt.connection import connect


def failure(uri: str, timeout: int, *, secrets: bool = False) -> str:
    """Why libvirt does not answer at the URI, or nothing if it does."""

    def ask() -> None:
        with connect(uri, secrets=secrets) as connection:
            connection.numOfDomains()

    try:
        within(timeout, ask)
    except OperatorError as error:
        # libvirt's own words, without the advice for someone who writes a task.
        return " ".join(str(error.__context__ or error).split()).rstrip(".")
    return ""


def host_uuid() -> str | None:
    with connect() as connection:
        return ElementTree.fromstring(connection.getCapabilities()).findtext("host/uuid")
