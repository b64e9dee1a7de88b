"""Calls to Keystone, Nova and Placement from a compute host, with nova-compute's own credentials.

openstacksdk is not used here: a host in container mode has none, and importing it would be most of a converged run.
"""

from __future__ import annotations

import http.client
import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from .._core.errors import OperatorError

_VERSIONS = {"compute": "2.60", "placement": "1.14"}
_TIMEOUT = 60

LOGIN_SPEC: dict[str, Any] = {
    "type": "dict",
    "required": True,
    "options": {
        "password": {"type": "str", "required": True, "no_log": True},
        "options": {"type": "dict", "required": True},
        "ca_bundle": {"type": "str"},
    },
}


class CloudError(OperatorError):
    """status is the HTTP status, or 0 where no answer came."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Cloud:
    """login["options"] is Nova's [placement] section. The first call logs in."""

    def __init__(self, login: Mapping[str, Any]) -> None:
        self._login = login
        self._options = login["options"]
        self._token = ""
        self._catalog: list[Any] = []
        self._opener: urllib.request.OpenerDirector | None = None

    def get(self, service: str, path: str, query: Mapping[str, str] | None = None) -> Any:
        return self.call(service, "GET", f"{path}?{urlencode(query)}" if query else path)

    def call(self, service: str, method: str, path: str, body: Any = None) -> Any:
        if not self._token:
            self._log_in()
        headers = {"X-Auth-Token": self._token, "OpenStack-API-Version": f"{service} {_VERSIONS[service]}"}
        return self._request(method, self._endpoint(service) + path, headers, body)[1]

    def _log_in(self) -> None:
        options = self._options

        def named(kind: str, name_option: str) -> dict[str, Any]:
            if f"{kind}_id" in options:
                return {"id": options[f"{kind}_id"]}
            key = "id" if f"{kind}_domain_id" in options else "name"
            return {"name": options.get(name_option), "domain": {key: options.get(f"{kind}_domain_{key}")}}

        user = {**named("user", "username"), "password": self._login["password"]}
        identity = {"methods": ["password"], "password": {"user": user}}
        body = {"auth": {"identity": identity, "scope": {"project": named("project", "project_name")}}}
        url = options["auth_url"].rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
        try:
            headers, answer = self._request("POST", url, {}, body)
        except CloudError as error:
            if error.status != 401:
                raise
            raise CloudError(
                f"Keystone at {options['auth_url']} refuses the user {options.get('username')} in the project "
                f"{options.get('project_name')}. Check edpm_nova_password, edpm_nova_username and the user's roles.",
                401,
            ) from None
        if "X-Subject-Token" not in headers:
            raise CloudError(f"{url} gave no token. Check that edpm_nova_auth_url is Keystone's address.")
        self._token, self._catalog = headers["X-Subject-Token"], answer["token"].get("catalog", [])

    def _endpoint(self, service: str) -> str:
        if service == "placement" and self._options.get("endpoint_override"):
            return str(self._options["endpoint_override"]).rstrip("/")
        region = self._options.get("region_name")
        interfaces = [name.strip() for name in self._options.get("valid_interfaces", "internal,public").split(",")]
        offered = [point for entry in self._catalog if entry["type"] == service for point in entry["endpoints"]]
        for interface in interfaces:
            for point in offered:
                if point["interface"] == interface and region in (None, point.get("region_id")):
                    return str(point["url"]).rstrip("/")
        known = ", ".join(sorted({f"{point['interface']} in {point.get('region_id')}" for point in offered}))
        raise CloudError(
            f"Keystone's catalog has no {' or '.join(interfaces)} {service} endpoint in {region or 'any region'} "
            f"(it has: {known or 'none'}). Check edpm_nova_region_name and edpm_nova_interfaces."
        )

    def _request(self, method: str, url: str, headers: Mapping[str, str], body: Any) -> tuple[Any, Any]:
        request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), method=method)
        for name, value in {"Accept": "application/json", "Content-Type": "application/json", **headers}.items():
            request.add_unredirected_header(name, value)
        try:
            self._opener = self._opener or self._build_opener()
            with self._opener.open(request, timeout=_TIMEOUT) as response:
                return response.headers, json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise CloudError(f"{method} {url} answered {error.code}: {_explanation(error)}", error.code) from None
        except (OSError, http.client.HTTPException) as error:
            raise CloudError(f"This host cannot reach {url}: {getattr(error, 'reason', error)}.") from None
        except ValueError:
            raise CloudError(f"{url} did not answer with JSON. Check the address.") from None

    def _build_opener(self) -> urllib.request.OpenerDirector:
        bundle = self._login.get("ca_bundle")
        context = ssl.create_default_context(cafile=None if bundle else self._options.get("cafile"), cadata=bundle)
        # Nova's own client accepts certificates that Python's strict mode, the default from 3.13, does not.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self._options.get("insecure", "").lower() in ("true", "1", "on", "yes"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self._options.get("certfile"):
            context.load_cert_chain(self._options["certfile"], self._options.get("keyfile"))
        # A proxy in the play's environment is for packages. nova-compute does not get it, so neither do these calls.
        return urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )


def _explanation(error: urllib.error.HTTPError) -> str:
    try:
        (fault,) = json.loads(error.read()).values()
        return " ".join((fault[0]["detail"] if isinstance(fault, list) else fault["message"]).split())
    except (ValueError, LookupError, TypeError, AttributeError, OSError):
        return f"{error.reason}."
