"""How nova-compute reaches the control plane: its brokers, its Keystone credentials and the APIs."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from ....module_utils._core import OperatorError
from ....module_utils._core.secrecy import is_secret
from ....module_utils._openstack import ini
from ....module_utils._openstack.client import APPLICATION_CREDENTIAL, Login
from ..._inputs import addresses
from ..._inputs.reader import Inputs
from .layers import Key, Layer, Value, literal, text_of

TRANSPORT_URLS = (("DEFAULT", "transport_url"), ("oslo_messaging_notifications", "transport_url"))
_CREDENTIALS = ("auth_url", "username", "password", "project_name", "user_domain_name", "project_domain_name")
_IDS = ("user_id", "project_id", "user_domain_id", "project_domain_id")
_APPLICATION = ("application_credential_id", "application_credential_name", "application_credential_secret")
# The option that holds the secret, for each auth_type with which the role can log in.
_SECRETS = {"password": "password", "v3password": "password", APPLICATION_CREDENTIAL: "application_credential_secret"}
_TLS = ("cafile", "certfile", "keyfile", "insecure")
_CATALOG = ("region_name", "valid_interfaces", "endpoint_override")
_ADDRESS = r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?"
_BROKER = rf"(?:[^\s/?#,\[\]]*@)?{_ADDRESS}"
_TRANSPORT_URL = re.compile(rf"[a-z+]+://{_BROKER}(?:,{_BROKER})*(?:/[^\s@#?]*)?(?:\?[^\s@#]*)?")
_HTTP_URL = re.compile(rf"https?://{_ADDRESS}(?:[/?]\S*)?", re.IGNORECASE)
_HTTP_URLS = (
    ("placement", "auth_url"),
    *((section, "endpoint_override") for section in ("placement", "neutron", "glance")),
    ("cinder", "endpoint_template"),
    ("vnc", "novncproxy_base_url"),
)


def options(inputs: Inputs, theirs: Mapping[Key, Value], ca_path: str | None) -> Layer:
    """theirs is the operator's own options, where credentials may have been given instead."""
    layer = _messaging(inputs)
    credentials = _credentials(inputs, theirs)
    region, interfaces = credentials.pop("region_name"), inputs.get("edpm_nova_interfaces")
    if not interfaces:
        raise OperatorError("edpm_nova_interfaces is empty. List at least one of internal, public and admin.")
    send_token = inputs.get("edpm_nova_send_service_token")

    def put(section: str, option: str, value: object, origin: str) -> None:
        layer[section, option] = literal((section, option), value, origin)

    usual = APPLICATION_CREDENTIAL if credentials.keys() & _APPLICATION else "password"
    for section in ("placement", "neutron", "cinder", *["service_user"] * send_token):
        # Keystone refuses an application credential that comes with a project.
        by_application = (text_of(theirs, (section, "auth_type")) or usual) == APPLICATION_CREDENTIAL
        unfit = ("project_", "password") if by_application else _APPLICATION
        layer.update({(section, name): value for name, value in credentials.items() if not name.startswith(unfit)})
        put(section, "auth_type", usual, "the role")
    for section in ("placement", "neutron", "glance"):
        layer[section, "region_name"] = region
        put(section, "valid_interfaces", interfaces, "edpm_nova_interfaces")
        put(section, "endpoint_override", inputs.get(f"edpm_nova_{section}_url") or None, f"edpm_nova_{section}_url")
    layer["cinder", "os_region_name"] = region
    catalog_info = f"{inputs.get('edpm_nova_cinder_service_type')}::{interfaces[0]}URL"
    put("cinder", "catalog_info", catalog_info, "edpm_nova_cinder_service_type")
    put("cinder", "endpoint_template", inputs.get("edpm_nova_cinder_url") or None, "edpm_nova_cinder_url")
    put("service_user", "send_service_user_token", send_token, "edpm_nova_send_service_token")
    if ca_path:
        for section in ("placement", "neutron", "cinder", "glance", "service_user"):
            put(section, "cafile", ca_path, "edpm_nova_ca_bundle")
        put("oslo_messaging_rabbit", "ssl_ca_file", ca_path, "edpm_nova_ca_bundle")
    return layer


def barbican(ours: Layer) -> Layer:
    """Castellan has names of its own for what the other clients are given."""
    interface = ours["placement", "valid_interfaces"]
    found = {
        "barbican_endpoint_type": Value((interface.written[0].partition(",")[0],), interface.origin),
        "barbican_region_name": ours["placement", "region_name"],
        "verify_ssl_path": ours.get(("placement", "cafile")),
    }
    return {("barbican", option): value for option, value in found.items() if value}


def _messaging(inputs: Inputs) -> Layer:
    url, hosts = inputs.get("edpm_nova_transport_url") or None, inputs.get("edpm_nova_rabbit_hosts")
    if url and hosts:
        raise OperatorError("Both edpm_nova_transport_url and edpm_nova_rabbit_hosts are set. Keep one.")
    if hosts:
        password = inputs.require("edpm_nova_rabbit_password", "The brokers of edpm_nova_rabbit_hosts need it.")
        user = f"{quote(inputs.get('edpm_nova_rabbit_user'), safe='')}:{quote(password, safe='')}"
        port = 5671 if inputs.get("edpm_nova_rabbit_tls") else 5672
        brokers = ",".join(f"{user}@{_with_port(host, port)}" for host in hosts)
        url = f"rabbit://{brokers}/{quote(inputs.get('edpm_nova_rabbit_vhost') or '', safe='')}"
    origin = "edpm_nova_rabbit_hosts" if hosts else "edpm_nova_transport_url"
    return {TRANSPORT_URLS[0]: literal(TRANSPORT_URLS[0], url and url.strip(), origin)}


def _with_port(host: str, port: int) -> str:
    parts = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", host)
    try:
        name = addresses.name_or_address("", parts[1] if parts else host)
    except OperatorError:  # Not quoted, since it may be a URL with a password.
        raise OperatorError("edpm_nova_rabbit_hosts takes only names or addresses, with or without a port.") from None
    return f"{f'[{name}]' if ':' in name else name}:{parts[2] if parts else port}"


def _credentials(inputs: Inputs, theirs: Mapping[Key, Value]) -> dict[str, Value]:
    """What no variable gives is taken from the operator's first section with a password, or else with a credential."""
    sections = ("placement", "service_user", "keystone_authtoken", "neutron", "cinder")
    lenders = ((section, secret) for secret in _SECRETS.values() for section in sections if (section, secret) in theirs)
    lender, secret = ("", "") if inputs.given("edpm_nova_password") else next(lenders, ("", ""))
    lent = (*_IDS, *(_APPLICATION if secret in _APPLICATION else ()))
    found = {option: theirs[lender, option] for option in lent if (lender, option) in theirs}
    for option in (*_CREDENTIALS, "region_name"):
        name = f"edpm_nova_{option}"
        if (lender, option) in theirs and not inputs.given(name):
            found[option] = theirs[lender, option]
        else:
            found[option] = literal(("placement", option), inputs.get(name) or None, name)
    return found


def check(merged: Layer) -> None:
    if not (secret := _SECRETS.get(text_of(merged, ("placement", "auth_type")) or "")):
        raise OperatorError(
            f"[placement] auth_type must be password or {APPLICATION_CREDENTIAL}: the role logs in with it to see the "
            "host come up."
        )
    if secret != "password":
        for option, other in (_APPLICATION[:2], (secret, secret)):
            if not (text_of(merged, ("placement", option)) or text_of(merged, ("placement", other))):
                raise OperatorError(f"[placement] has the auth_type {APPLICATION_CREDENTIAL}, but no {option}.")
    needs = {
        TRANSPORT_URLS[0]: "edpm_nova_transport_url is not set. Give the URL of the cell's broker there, or give "
        "edpm_nova_rabbit_hosts",
        ("placement", "auth_url"): "edpm_nova_auth_url is not set. Give Keystone's URL there",
        ("placement", secret): "edpm_nova_password is not set. Give the password of Nova's Keystone user there",
    }
    for key, message in needs.items():
        if not text_of(merged, key):
            raise OperatorError(f"{message}, or give {ini.label(*key)} in a file in edpm_nova_config_src.")
    for key in TRANSPORT_URLS:
        if (url := text_of(merged, key)) and not _TRANSPORT_URL.fullmatch(url):
            raise OperatorError(
                f"{merged[key].origin} is not a URL like rabbit://user:password@host:5672/. Percent-encode any space "
                "or ? # , [ ] in the password, or give it as it is in edpm_nova_rabbit_password. "
                "Nova takes no / there. An IPv6 address goes in brackets."
            )
        # oslo.messaging decodes the login and quotes it again, all but a slash. It then dies, and logs the password.
        if url and "%2f" in url.rpartition("@")[0].lower():
            raise OperatorError(
                f"The broker's user or password (for {merged[key].origin}) holds a /, with which Nova cannot log in, "
                "however it is encoded. Give the broker's user a password without one."
            )
    for key in _HTTP_URLS:
        written = merged[key].written[-1] if key in merged else ""
        if written and not ini.references(written) and not _HTTP_URL.fullmatch(written):
            raise OperatorError(
                f"{merged[key].origin} is not a URL like https://api.example.com:5000/v3 or "
                f"https://[2001:db8::1]:5000/v3, which {ini.label(*key)} must be."
            )


def login(merged: Layer, ca_path: str, ca_bundle: str | None) -> Login:
    """The role asks the control plane with what Nova itself will use for Placement."""
    names = ("auth_type", *_CREDENTIALS, *_IDS, *_APPLICATION, *_TLS, *_CATALOG)
    found = {name: text for name in names if (text := text_of(merged, ("placement", name)))}
    bundle = ca_bundle if found.get("cafile") == ca_path else None
    options = {name: text for name, text in found.items() if name not in _SECRETS.values()}
    return Login(found[_SECRETS[found["auth_type"]]], options, bundle)


def secrets(merged: Layer) -> tuple[str, ...]:
    """What to mask, should Nova's log quote it."""
    found: set[str] = set()
    for key, value in merged.items():
        if key in TRANSPORT_URLS:
            passwords = re.findall(r"(?://|,)[^:,]*:([^,]*)@", ini.unescape(value.written[-1]))
            found.update(passwords, map(unquote, passwords))
        elif is_secret(key[1]) and key[1].endswith(("password", "secret")):
            found.update(map(ini.unescape, value.written))
    return tuple(sorted(found - {""}))
