"""Open vSwitch's external IDs, which are ovn-controller's settings. Each comes with the variable that gave it."""

import re
from collections.abc import Mapping

import yaml

from ....module_utils._core import OperatorError
from ..._inputs import addresses
from ..._inputs.identity import host_name
from ..._inputs.reader import Inputs

Sourced = tuple[str, str]
_REMOTE = re.compile(r"(tcp|ssl):(\[[0-9a-fA-F:.]+\]|[\w.-]+):[0-9]{1,5}", re.ASCII)
_INTERFACE = re.compile(r"\w[\w.-]{0,14}", re.ASCII)


def read(inputs: Inputs) -> dict[str, Sourced]:
    def variable(name: str) -> Sourced:
        return str(inputs.get(name)), name

    theirs, zones = given(inputs), inputs.get("edpm_ovn_availability_zones")
    if unfit := [zone for zone in zones if not re.fullmatch(r"[^:,=\x00-\x1f]+", zone)]:
        raise OperatorError(f"edpm_ovn_availability_zones: {unfit[0]!r} must be a name with no : , or = in it.")
    options = ["enable-chassis-as-gw"] * inputs.get("edpm_enable_chassis_gw")
    options += [f"availability-zones={':'.join(zones)}"] * bool(zones)
    found = {
        "hostname": (host_name(inputs), "canonical_hostname"),
        "ovn-bridge": variable("edpm_ovn_bridge"),
        "ovn-bridge-mappings": (",".join(inputs.get("edpm_ovn_bridge_mappings")), "edpm_ovn_bridge_mappings"),
        "ovn-cms-options": (",".join(options), "edpm_enable_chassis_gw or edpm_ovn_availability_zones"),
        "ovn-encap-type": variable("edpm_ovn_encap_type"),
        "ovn-monitor-all": ("true", "the role"),
        "ovn-ofctrl-wait-before-clear": (str(inputs.number("edpm_ovn_ofctrl_wait_before_clear", 0)), "the role"),
        "ovn-remote-probe-interval": (str(inputs.number("edpm_ovn_remote_probe_interval", 0)), "the role"),
        **theirs,
        "ovn-remote": remote(inputs, theirs),
        "ovn-encap-ip": _encap_ip(inputs, theirs),
    }
    if found["hostname"][0] != host_name(inputs):
        raise OperatorError(f"{found['hostname'][1]}: hostname must be Nova's, {host_name(inputs)}, or no port binds.")
    if "system-id" in found:
        raise OperatorError(f"{found['system-id'][1]}: give system-id in edpm_ovn_chassis_name.")
    bridge, origin = found["ovn-bridge"]
    found["ovn-bridge-mappings"] = _mappings(*found["ovn-bridge-mappings"], interface(origin, bridge))
    return found


def given(inputs: Inputs) -> dict[str, Sourced]:
    """The operator's own. The file wins over the variable, as in edpm-ansible."""
    variable = "edpm_ovn_ovs_external_ids"
    found = {key: (text, variable) for key, text in texts(variable, inputs.get(variable)).items()}
    if file := (inputs.directory("edpm_ovn_config_src", "ovsdb-config") or {}).get("ovsdb-config"):
        try:
            content = yaml.load(file.text, yaml.BaseLoader) or {}
        except (yaml.YAMLError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise OperatorError(f"edpm_ovn_config_src: {file.path} must be a YAML map, with lines like key: value.")
        found |= {key: (text, "edpm_ovn_config_src") for key, text in texts("edpm_ovn_config_src", content).items()}
    return found


def texts(variable: str, values: Mapping[object, object]) -> dict[str, str]:
    found = {}
    for key, value in values.items():
        text = str(value).lower() if isinstance(value, bool) else str(value).strip()
        if not (isinstance(value, str | int | float) and f"{key}{text}".isprintable() and str(key)):
            raise OperatorError(f"{variable}: {key!r} must have one line of text, a number, true or false.")
        found[str(key)] = text
    return found


def remote(inputs: Inputs, theirs: Mapping[str, Sourced]) -> Sourced:
    if "ovn-remote" in theirs:
        text, origin = theirs["ovn-remote"]
        remotes = [each.strip() for each in text.split(",")]
        if not all(map(_REMOTE.fullmatch, remotes)):
            raise OperatorError(f"{origin}: ovn-remote must be a list like ssl:ovn.example.com:6642, with commas.")
        return ",".join(remotes), origin
    if not (servers := [addresses.name_or_address("edpm_ovn_dbs", name) for name in inputs.get("edpm_ovn_dbs")]):
        raise OperatorError("edpm_ovn_dbs is empty. List the southbound database's servers.")
    tls = inputs.get("edpm_ovn_tls_enabled")
    tls = inputs.get("edpm_tls_certs_enabled") if tls is None else tls
    protocol, port = (
        inputs.get("edpm_ovn_protocol") or ("ssl" if tls else "tcp"),
        inputs.number("edpm_ovn_sb_server_port", 1, 65535),
    )
    return ",".join(f"{protocol}:{f'[{name}]' if ':' in name else name}:{port}" for name in servers), "edpm_ovn_dbs"


def interface(variable: str, name: object) -> str:
    if not (isinstance(name, str) and _INTERFACE.fullmatch(name)):
        raise OperatorError(
            f"{variable}: {name!r} is not a name of up to 15 letters, digits and . _ - for an interface."
        )
    return name


def _encap_ip(inputs: Inputs, theirs: Mapping[str, Sourced]) -> Sourced:
    text, origin = theirs.get("ovn-encap-ip") or (inputs.get("edpm_ovn_encap_ip"), "edpm_ovn_encap_ip")
    if not text:
        text, origin = inputs.other("tenant_ip"), "tenant_ip"
    if not text:
        text, origin = inputs.get("ctlplane_ip"), "ctlplane_ip"
    if not text:
        raise OperatorError("edpm_ovn_encap_ip is not set. Give the host's address on the tunnels' network.")
    return addresses.address(origin, str(text)), origin


def _mappings(text: str, origin: str, integration_bridge: str) -> Sourced:
    found: dict[str, str] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        network, _colon, bridge = map(str.strip, item.partition(":"))
        if not (re.fullmatch(r"[\w.-]+", network) and bridge):
            raise OperatorError(f"{origin}: {item!r} is not a network and a bridge, such as datacentre:br-ex.")
        if network in found:
            raise OperatorError(f"{origin} has the network {network} twice. Keep one.")
        if interface(origin, bridge) == integration_bridge:
            raise OperatorError(f"{origin}: {bridge} is the integration bridge. A provider network needs its own.")
        found[network] = bridge
    return ",".join(map(":".join, found.items())), origin
