"""What would cut a host's guests off, or the host itself."""

from collections.abc import Iterator

from .._core import UNCHANGED, Host, OperatorError
from .._system import processes, routes
from .switch import Switch
from .wanted import OvnWanted, pairs

# A change of these moves a chassis's traffic. Each has the value that OVN takes without it.
_VITAL = {"hostname": "", "ovn-bridge": "br-int", "ovn-remote": "", "ovn-encap-ip": "", "ovn-encap-type": ""}
_VITAL |= {"ovn-bridge-mappings": "", "ovn-cms-options": ""}
_IFF_UP = 1


def refuse_unsuited(host: Host, wanted: OvnWanted, switch: Switch) -> None:
    for problem in (*_problems(host, wanted, switch), *_losses(wanted, switch)):
        raise OperatorError(f"{problem}{UNCHANGED}")


def _problems(host: Host, wanted: OvnWanted, switch: Switch) -> Iterator[str]:
    addresses, own, origins = routes.addresses(host), wanted.external_ids["ovn-encap-ip"], wanted.origins
    if not any(own in each for each in addresses.values()):
        yield f"{origins['ovn-encap-ip']}: this host has no address {own}, so its tunnels would carry nothing."
    for bridge in sorted({*wanted.mappings.values()} - {*switch.bridges, *wanted.bridges}):
        yield f"{origins['ovn-bridge-mappings']}: this host has no bridge {bridge}. Add it to edpm_ovn_bridges."
    for bridge, interfaces in wanted.bridges.items():
        if bridge in addresses and bridge not in switch.bridges:
            yield f"edpm_ovn_bridges: this host has an interface {bridge}, which is no bridge of Open vSwitch's."
        for name in interfaces:
            new = name not in switch.bridges.get(bridge, ())
            if name not in addresses:
                if new:
                    yield f"edpm_ovn_bridges: this host has no interface {name}."
            elif new and addresses[name]:
                yield (
                    f"edpm_ovn_bridges: {name} has the address {addresses[name][0]}, which would stop working in "
                    f"{bridge}. Use another interface, or build the bridge in the host's network configuration."
                )
            elif new and host.path(f"/sys/class/net/{name}/master").exists():
                yield f"edpm_ovn_bridges: {name} is part of a bond or of another bridge."
            elif not int(host.read(f"/sys/class/net/{name}/flags"), 16) & _IFF_UP:
                yield f"edpm_ovn_bridges: {name} is down. Bring it up in the host's network configuration."


def _losses(wanted: OvnWanted, switch: Switch) -> Iterator[str]:
    """ovn-controller patches a provider network's bridge to the integration bridge while the host has use for it."""
    if not switch.has_guests:
        return
    if (old := switch.integration_bridge) != wanted.external_ids["ovn-bridge"]:
        yield f"{wanted.origins['ovn-bridge']}: guests are plugged into {old}. Keep that name, or drain the host first."
    key = "ovn-bridge-mappings"
    for network, bridge in pairs(switch.external_ids.get(key, "")).items():
        patched = any(port.startswith("patch-") for port in switch.bridges.get(bridge, ()))
        if patched and wanted.mappings.get(network) != bridge and key not in wanted.adoption_accept:
            yield f"{wanted.origins[key]}: guests use {network}:{bridge}. Keep that mapping, or drain the host first."


def obstacles(host: Host, wanted: OvnWanted, switch: Switch, *, ours: bool) -> Iterator[str]:
    for process in processes.named(host, "ovn-controller", "ovs-vswitchd", "neutron-openvsw"):
        if process.name.startswith("neutron"):
            yield "Neutron's Open vSwitch agent runs here, and would fight OVN for the bridge. Migrate to OVN first."
        elif process.contained and process.name == "ovs-vswitchd":
            yield "Open vSwitch runs in a container. Drain the host, and remove that container."
        elif process.contained:
            yield (
                "ovn-controller runs in a container. End it with `ovn-appctl -t ovn-controller exit --restart`, which "
                "leaves guests their flows, and disable its unit."
            )
    if ours or "ovn-remote" not in switch.external_ids:
        return
    for key, default in _VITAL.items():
        old, new = switch.external_ids.get(key, default), wanted.external_ids.get(key, "")
        if old and {*old.split(",")} != {*new.split(",")} and key not in wanted.adoption_accept:
            yield (
                f"The chassis's {key} would change from {old} to {new or 'nothing'}. Correct {wanted.origins[key]}, "
                f"or list {key} in edpm_ovn_adoption_accept."
            )
