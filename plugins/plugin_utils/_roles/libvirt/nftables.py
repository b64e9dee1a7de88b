"""The nftables table for the ports in use, and the units that load it."""

from collections.abc import Mapping

from ....module_utils._libvirt.wanted import FIREWALL, UNITS_REFRESH
from ....module_utils._system.files import File
from ....module_utils._system.firewall import ADMIT
from .conf import Value
from .settings import Settings


def files(settings: Settings, qemu: Mapping[str, Value], *, selinux: bool) -> list[File]:
    """SELinux does not let nft read /etc/libvirt."""
    path = "/etc/edpm-compute/libvirt.nft" if selinux else "/etc/libvirt/edpm-libvirt.nft"
    rules = FIREWALL.rules_file(path, _table(settings, qemu))
    return [rules, *(FIREWALL.unit_files(rules, UNITS_REFRESH) if settings.manage_services else ())]


def ports(settings: Settings, qemu: Mapping[str, Value]) -> list[str]:
    ranges = [f"{qemu[f'{use}_port_min']}-{qemu[f'{use}_port_max']}" for use in ("remote_display", "migration")]
    return [*ranges, *map(str, settings.ports.values())]


def _table(settings: Settings, qemu: Mapping[str, Value]) -> list[str]:
    rules = [f"tcp dport @ports {ADMIT}"]
    if settings.firewall_sources:
        sources = sorted(settings.firewall_sources, key=lambda network: network.version)
        rules = [
            f"iif lo tcp dport @ports {ADMIT}",
            *(f"{'ip' if each.version == 4 else 'ip6'} saddr {each} tcp dport @ports {ADMIT}" for each in sources),
            # Only new connections, so that no answer to one of the host's own is lost.
            "tcp dport @ports tcp flags & (syn | ack) == syn drop",
        ]
    return [
        "set ports {",
        "\ttype inet_service; flags interval; auto-merge",
        f"\telements = {{ {', '.join(ports(settings, qemu))} }}",
        "}",
        "chain input {",
        "\ttype filter hook input priority filter - 10; policy accept",
        *(f"\t{rule}" for rule in rules),
        "}",
    ]
