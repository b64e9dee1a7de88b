"""The resolver of edpm_neutron_metadata: the agent's one configuration file, and how it is started."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._core import OperatorError
from ....module_utils._neutron_metadata.wanted import AGENT, UNIT, UNITS_REFRESH, AgentWanted, MetadataApi
from ....module_utils._openstack import ini
from ....module_utils._ovn.interface import LISTENER, TLS_FILES
from ....module_utils._system.files import HEADER, File
from ....module_utils._system.systemd import UNIT_DIR
from ..._inputs.identity import ca_bundle
from ..._inputs.reader import Inputs
from ..catalog import Target
from ..ovn.interface import southbound

# Each option's text, as the file holds it.
Options = dict[tuple[str, str], str]
_PREFIX = "edpm_neutron_metadata"
_CONFIG, _CA_BUNDLE = "/etc/neutron/metadata-edpm.conf", "/etc/neutron/metadata-edpm-ca.crt"
_URL = re.compile(r"(https?)://(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?/?", re.ASCII)
_DROP_IN = f"""\
{HEADER}[Service]
Type=exec
User=root
ExecStart=
ExecStart=/usr/bin/{AGENT} --config-file={_CONFIG}
Restart=always
RestartSec=10
# Each network's haproxy outlives the agent, so that guests keep an address to ask.
KillMode=process
"""


def resolve(inputs: Inputs) -> AgentWanted:
    bundle = ca_bundle(f"{_PREFIX}_ca_bundle", file) if (file := inputs.file(f"{_PREFIX}_ca_bundle")) else None
    options = _from_variables(inputs, _CA_BUNDLE if bundle else None) | _from_files(inputs) | _from_map(inputs)
    config = ini.render((*key, text) for key, text in options.items())
    files = [
        File(_CONFIG, config, mode="0600", secret=True, notify=(AGENT,)),
        File(f"{UNIT_DIR}/{UNIT}.d/zz-edpm.conf", _DROP_IN, notify=(UNITS_REFRESH, AGENT)),
        *([File(_CA_BUNDLE, bundle)] if bundle else ()),
    ]
    general = {option: ini.unescape(text) for (section, option), text in options.items() if section == "DEFAULT"}
    socket = re.sub(r"^\$\{?state_path\}?", lambda _found: general["state_path"], general["metadata_proxy_socket"])
    return AgentWanted(files, _api(general, bundle), socket, inputs.number(f"{_PREFIX}_timeout", 1))


def _from_variables(inputs: Inputs, ca_path: str | None) -> Options:
    remote = southbound(inputs)
    general = {"state_path": "/var/lib/neutron", "auth_ca_cert": ca_path}
    general["metadata_proxy_shared_secret"] = _line(
        f"{_PREFIX}_shared_secret", inputs.get(f"{_PREFIX}_shared_secret") or ""
    )
    if url := inputs.get(f"{_PREFIX}_nova_url"):
        if not (found := _URL.fullmatch(url.strip())):
            raise OperatorError(f"{_PREFIX}_nova_url is not a URL like https://nova-metadata.example.com:8775.")
        general |= {"nova_metadata_protocol": found[1], "nova_metadata_host": found[2] or found[3]}
        general["nova_metadata_port"] = found[4] or {"http": "80", "https": "443"}[found[1]]
    ovn = {"ovn_sb_connection": remote, "ovsdb_probe_interval": "60000"}
    if "ssl:" in remote:
        ovn |= zip(("ovn_sb_private_key", "ovn_sb_certificate", "ovn_sb_ca_cert"), TLS_FILES, strict=True)
    return {
        **{("DEFAULT", option): ini.escape(text) for option, text in general.items() if text},
        **{("ovn", option): text for option, text in ovn.items()},
        ("DEFAULT", "metadata_proxy_socket"): "$state_path/metadata_proxy",
        ("ovs", "ovsdb_connection"): "tcp:{}:{}".format(*LISTENER),
        ("oslo_concurrency", "lock_path"): "$state_path/lock",
    }


def _from_files(inputs: Inputs) -> Options:
    files = inputs.directory(f"{_PREFIX}_config_src", "*.conf") or {}
    lines = (line for file in files.values() for line in ini.parse(file.text, f"{_PREFIX}_config_src: {file.path}"))
    return {(line.section, line.option): line.written for line in lines}


def _from_map(inputs: Inputs) -> Options:
    variable, found = f"{_PREFIX}_config", {}
    for section, options in inputs.get(variable).items():
        if not isinstance(options, Mapping) or not all(ini.NAME.fullmatch(str(name)) for name in (section, *options)):
            raise OperatorError(f"{variable}: {section!r} must be a section, that is, a map from option to value.")
        for option, value in options.items():
            if not isinstance(value, str | int | float):
                raise OperatorError(f"{variable}: {option} must be text, a number, true or false.")
            found[ini.section_name(str(section)), str(option)] = ini.escape(_line(variable, str(value)))
    return found


def _line(variable: str, text: str) -> str:
    if re.search(r"[\0\n\r]", text):
        raise OperatorError(f"{variable} has a value with a line break. Make it one line.")
    return text


def _api(general: Mapping[str, str], bundle: str | None) -> MetadataApi:
    for option, variable in (("nova_metadata_host", "nova_url"), ("metadata_proxy_shared_secret", "shared_secret")):
        if not general.get(option):
            raise OperatorError(f"{_PREFIX}_{variable} is not set. Set it, or {option} in {_PREFIX}_config_src.")
    host, ca_file = general["nova_metadata_host"].strip("[]"), general.get("auth_ca_cert") or None
    url = f"{general.get('nova_metadata_protocol', 'http')}://{f'[{host}]' if ':' in host else host}"
    return MetadataApi(
        url=f"{url}:{general.get('nova_metadata_port', 8775)}",
        secret=general["metadata_proxy_shared_secret"],
        ca_bundle=bundle if ca_file == _CA_BUNDLE else None,
        ca_file=None if ca_file == _CA_BUNDLE else ca_file,
        insecure=ini.is_true(general.get("nova_metadata_insecure", "")),
        client_files=tuple(filter(None, map(general.get, ("nova_client_cert", "nova_client_priv_key")))),
    )


def packages(settings: AgentWanted, target: Target[None, Mapping[str, list[str]]]) -> list[str]:
    return target.platform["packages"]


def render(settings: AgentWanted, target: Target[None, Mapping[str, list[str]]]) -> AgentWanted:
    return replace(settings, version=target.system.packages.get("python3-neutron", ""))
