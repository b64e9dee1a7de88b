"""A compute host's transport to Nova and Placement, with nova-compute's own credentials.

openstacksdk is not used here: a host in container mode has none, and importing it would be most of a converged run.
"""

from __future__ import annotations

import functools
import http.client
import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import ini
from .transport import ApiError, Response

APPLICATION_CREDENTIAL = "v3applicationcredential"
_TIMEOUT = 60


@dataclass(frozen=True)
class Login:
    """options is the rest of Nova's [placement] section. ca_bundle stands for its cafile, which may not exist yet."""

    secret: str = field(repr=False)
    options: dict[str, str]
    ca_bundle: str | None = None


class Client:
    """The first request logs in, and so does one that finds the token expired."""

    def __init__(self, login: Login) -> None:
        self._login, self._options = login, login.options
        self._token = ""
        self._catalog: list[Any] = []

    def request(self, service: str, method: str, path: str, body: object, microversion: str) -> Response:
        if not self._token or (response := self._with_token(service, method, path, body, microversion)).status == 401:
            self._log_in()
            response = self._with_token(service, method, path, body, microversion)
        return response

    def offers(self, service: str) -> bool:
        """Whether Keystone's catalog has a service of this type."""
        if not self._token:
            self._log_in()
        return any(entry["type"] == service for entry in self._catalog)

    def _with_token(self, service: str, method: str, path: str, body: object, microversion: str) -> Response:
        headers = {"X-Auth-Token": self._token, "OpenStack-API-Version": f"{service} {microversion}"}
        return self._send(method, self._endpoint(service) + path, headers, body)[0]

    def _log_in(self) -> None:
        options = self._options

        def named(kind: str, name_option: str) -> dict[str, object]:
            if f"{kind}_id" in options:
                return {"id": options[f"{kind}_id"]}
            key = "id" if f"{kind}_domain_id" in options else "name"
            return {"name": options.get(name_option), "domain": {key: options.get(f"{kind}_domain_{key}")}}

        user, secret = named("user", "username"), self._login.secret
        auth: dict[str, object]
        if options.get("auth_type") == APPLICATION_CREDENTIAL:
            method = "application_credential"
            key, name = options.get(f"{method}_id"), options.get(f"{method}_name")
            credential = {"id": key} if key else {"name": name, "user": user}
            auth = {"identity": {"methods": [method], method: {**credential, "secret": secret}}}
            refused = f"the application credential {key or name}. Check its secret, and that it has not expired"
        else:
            identity = {"methods": ["password"], "password": {"user": {**user, "password": secret}}}
            auth = {"identity": identity, "scope": {"project": named("project", "project_name")}}
            refused = (
                f"the user {options.get('username')} in the project {options.get('project_name')}. "
                "Check edpm_nova_password, edpm_nova_username and the user's roles"
            )
        url = options["auth_url"].rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
        response, token = self._send("POST", url, {}, {"auth": auth})
        # Keystone answers 404 for an application credential that was deleted.
        if response.status == 401 or (response.status == 404 and b"Application Credential" in response.body):
            raise ApiError(f"Keystone at {options['auth_url']} refuses {refused}.", 401)
        try:
            answer = response.content(f"{url} answered the login")
        except ApiError as error:  # Keystone's 404 must not pass for Nova's.
            raise ApiError(str(error), transient=error.transient) from None
        if not token:
            raise ApiError(f"{url} gave no token. Check that edpm_nova_auth_url is Keystone's address.")
        self._token, self._catalog = token, answer["token"].get("catalog", [])

    def _endpoint(self, service: str) -> str:
        if service == "placement" and self._options.get("endpoint_override"):
            return self._options["endpoint_override"].rstrip("/")
        region = self._options.get("region_name")
        interfaces = [name.strip() for name in self._options.get("valid_interfaces", "internal,public").split(",")]
        offered = [point for entry in self._catalog if entry["type"] == service for point in entry["endpoints"]]
        for interface in interfaces:
            for point in offered:
                if point["interface"] == interface and region in (None, point.get("region_id")):
                    return str(point["url"]).rstrip("/")
        known = ", ".join(sorted({f"{point['interface']} in {point.get('region_id')}" for point in offered}))
        raise ApiError(
            f"Keystone's catalog has no {' or '.join(interfaces)} {service} endpoint in {region or 'any region'} "
            f"(it has: {known or 'none'}). Check edpm_nova_region_name and edpm_nova_interfaces."
        )

    def _send(self, method: str, url: str, headers: Mapping[str, str], body: object) -> tuple[Response, str]:
        """The answer, and the token that it issues, if any."""
        request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), method=method)
        for name, value in {"Accept": "application/json", "Content-Type": "application/json", **headers}.items():
            request.add_unredirected_header(name, value)
        try:
            try:
                answer = self._opener.open(request, timeout=_TIMEOUT)
            except urllib.error.HTTPError as refusal:
                answer = refusal
            with answer:
                return Response(answer.status, answer.read()), answer.headers.get("X-Subject-Token", "")
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            dropped = isinstance(cause, (ConnectionError, http.client.HTTPException))
            raise ApiError(f"This host cannot reach {url.partition('?')[0]}: {cause}.", transient=dropped) from None

    @functools.cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        options, bundle = self._options, self._login.ca_bundle
        own = [options["certfile"], *filter(None, [options.get("keyfile")])] if options.get("certfile") else []
        context = tls_context(options.get("cafile"), bundle, own, insecure=ini.is_true(options.get("insecure", "")))
        # A proxy in the play's environment is for packages. nova-compute does not get it, so neither do these calls.
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        return urllib.request.build_opener(*handlers)


def tls_context(ca_file: str | None, bundle: str | None, own: Sequence[str], *, insecure: bool) -> ssl.SSLContext:
    """The bundle wins over the file. own has the paths of the client's certificate and key, if any."""
    context = ssl.create_default_context(cafile=None if bundle else ca_file, cadata=bundle)
    # OpenStack's clients accept certificates that Python's strict mode, the default from 3.13, does not.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if own:
        context.load_cert_chain(*own)
    return context
