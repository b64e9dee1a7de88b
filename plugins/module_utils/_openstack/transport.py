"""The seam between the queries and HTTP: a host has client.py behind it, and the controller has openstacksdk."""

import json
import time
from dataclasses import dataclass
from typing import Any, Protocol

from .._core import OperatorError

# From 2.69 a cell that is down shows as such, and is not merely left out.
# From 2.88 the list of hypervisors would call every host for its uptime.
_MICROVERSIONS = {"compute": "2.69", "placement": "1.28"}
PAUSES = (1, 2, 4, 8, 15)


class ApiError(OperatorError):
    """status is the HTTP status, or 0 where no answer came. One that is transient may be gone at the next try."""

    def __init__(self, message: str, status: int = 0, *, transient: bool = False) -> None:
        super().__init__(message)
        self.status, self.transient = status, transient or status in (500, 502, 503, 504)


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes

    def content(self, what: str) -> Any:
        """The JSON of a success. `what` completes "... with 404"."""
        try:
            content = json.loads(self.body or "{}")
        except ValueError:
            content = None
        if self.status < 300 and isinstance(content, dict):
            return content
        reason = "it is not JSON. Check the address" if self.status < 300 else _reason(content)
        advice = " The credentials must be an administrator's." * (self.status == 403)
        raise ApiError(f"{what} with {self.status}: {reason}.{advice}", self.status)


class Transport(Protocol):
    def request(self, service: str, method: str, path: str, body: object, microversion: str) -> Response:
        """One try, logged in. path has its query. With no answer, raise ApiError."""


def call(
    transport: Transport,
    service: str,
    method: str,
    path: str,
    body: object = None,
    *,
    microversion: str = "",
    idempotent: bool = False,
) -> Any:
    """Tries again for half a minute, as a control plane restarts. A POST may have taken effect, so it is sent once."""
    pauses = iter(PAUSES if idempotent or method != "POST" else ())
    deadline = time.monotonic() + sum(PAUSES)
    while True:
        try:
            response = transport.request(service, method, path, body, microversion or _MICROVERSIONS[service])
            return response.content(f"The {service} service answered {method} {path.partition('?')[0]}")
        except ApiError as error:
            if not (error.transient and time.monotonic() < deadline and (pause := next(pauses, 0))):
                raise
        time.sleep(pause)


def _reason(content: Any) -> str:
    """Nova and Keystone wrap their message in one object, and Placement in a list of them."""
    try:
        (inner,) = content.values()
        return " ".join((inner[0]["detail"] if isinstance(inner, list) else inner["message"]).split()).rstrip(".")
    except (AttributeError, LookupError, TypeError, ValueError):
        return "no reason is given"
