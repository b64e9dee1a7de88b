"""The resolver of edpm_ovn."""

import re
from dataclasses import replace
from typing import TypedDict

from ....module_utils._core import OperatorError, pem
from ....module_utils._ovn.wanted import CONTROLLER, FIREWALL, TLS_FILES, UNIT, UNITS_REFRESH, OvnWanted
from ....module_utils._system.files import HEADER, File
from ....module_utils._system.firewall import ADMIT
from ....module_utils._system.systemd import UNIT_DIR
from ..._inputs.identity import host_files
from ..._inputs.reader import Inputs
from ..catalog import Target
from . import external_ids

_SOURCE = "edpm_ovn_tls_cert_source"
_KINDS = {"tls.key": "PRIVATE KEY", "tls.crt": "CERTIFICATE", "ca.crt": "CERTIFICATE"}
_PORTS = {"geneve": 6081, "vxlan": 4789}
_DROP_IN = f"""\
{HEADER}[Service]
# The packaged stop deletes the chassis and its tunnels, which cuts the guests off.
ExecStop=
ExecStop=-/usr/bin/ovn-appctl --timeout=10 -t ovn-controller exit --restart
"""


class Platform(TypedDict):
    packages: list[str]
    switch_unit: str
    boot_unit: str


def resolve(inputs: Inputs) -> OvnWanted:
    sourced = external_ids.read(inputs)
    ids = {key: text for key, (text, _origin) in sourced.items() if text}
    if not {*ids.get("ovn-encap-type", "").split(",")} <= _PORTS.keys():
        raise OperatorError("edpm_ovn_ovs_external_ids or edpm_ovn_config_src: ovn-encap-type must be geneve or vxlan.")
    ports = [_PORTS[kind] for kind in ids["ovn-encap-type"].split(",")] * inputs.get("edpm_ovn_firewall")
    if (name := inputs.get("edpm_ovn_chassis_name") or None) and not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise OperatorError(f"edpm_ovn_chassis_name: {name!r} must be made of letters, digits and . _ - only.")
    drop_in = File(f"{UNIT_DIR}/{UNIT}.d/zz-edpm-ovn.conf", _DROP_IN, notify=(UNITS_REFRESH,))
    return OvnWanted(
        external_ids=ids,
        origins={key: origin for key, (_text, origin) in sourced.items()},
        other_config=external_ids.texts("edpm_ovn_ovs_other_config", inputs.get("edpm_ovn_ovs_other_config")),
        bridges=_bridges(inputs, ids["ovn-bridge"]),
        chassis_name=name,
        tls=_certificates(inputs) if re.search(r"(^|,)ssl:", ids["ovn-remote"]) else [],
        files=[drop_in, *(_firewall(ports) if ports else ())],
        firewall_ports=[f"{port}/udp" for port in ports],
        adoption_accept=inputs.get("edpm_ovn_adoption_accept"),
        timeout=inputs.number("edpm_ovn_timeout", 1),
    )


def _bridges(inputs: Inputs, integration_bridge: str) -> dict[str, list[str]]:
    variable, found = "edpm_ovn_bridges", {}
    for bridge, ports in inputs.get(variable).items():
        if external_ids.interface(variable, bridge) == integration_bridge:
            raise OperatorError(f"{variable}: {bridge} is the integration bridge, which ovn-controller makes.")
        names = ports if isinstance(ports, list) else [ports] * bool(ports)
        found[bridge] = [external_ids.interface(variable, name) for name in names]
    return found


def _certificates(inputs: Inputs) -> list[File]:
    """The host tries them on the database before it installs them."""
    if (found := host_files(inputs, _SOURCE, list(_KINDS))) is None:
        raise OperatorError(
            f"{_SOURCE} is not set, and the southbound database needs TLS. Give each host's certificate."
        )
    place, own = found
    files = []
    for path, (name, kind) in zip(TLS_FILES, _KINDS.items(), strict=True):
        try:
            text = "".join(map(pem.rewrapped, pem.blocks(own[name].text if name in own else "", kind)))
        except ValueError as error:
            raise OperatorError(f"{place} in {_SOURCE}: {name} {error if name in own else 'is missing'}.") from None
        secret = kind == "PRIVATE KEY"
        files.append(File(path, text, mode="0600" if secret else "0644", secret=secret, notify=(CONTROLLER,)))
    return files


def _firewall(ports: list[int]) -> list[File]:
    """Each flow inside a tunnel has a source port of its own, and would take a place in the host's conntrack table."""
    match = f"udp dport {{ {', '.join(map(str, ports))} }}"
    chains = {"prerouting": ("raw", "notrack"), "output": ("raw", "notrack"), "input": ("filter - 10", ADMIT)}
    lines = [
        f"chain {hook} {{ type filter hook {hook} priority {priority}; {match} {verdict}; }}"
        for hook, (priority, verdict) in chains.items()
    ]
    rules = FIREWALL.rules_file("/etc/edpm-compute/ovn.nft", lines)
    return [rules, *FIREWALL.unit_files(rules, UNITS_REFRESH)]


def packages(settings: OvnWanted, target: Target[None, Platform]) -> list[str]:
    return [*target.platform["packages"], *["nftables"] * bool(settings.firewall_ports)]


def render(settings: OvnWanted, target: Target[None, Platform]) -> OvnWanted:
    """The Red Hat family has OVN's release in the package's name."""
    versions = (version for name, version in target.system.packages.items() if re.fullmatch(r"ovn[\d.]*-host", name))
    units = target.platform["switch_unit"], target.platform["boot_unit"]
    return replace(settings, switch_unit=units[0], boot_unit=units[1], version=max(versions, default=""))
