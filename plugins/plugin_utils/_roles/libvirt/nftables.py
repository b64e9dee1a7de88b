"""The nftables table for the ports in use, and the units that load it."""

from collections.abc import Mapping

from ....module_utils._libvirt.firewall import MARK, REFRESH, RULES, TABLE, UNIT
from ....module_utils._system.files import File
from .conf import Value
from .files import HEADER, unit_file
from .settings import Settings

_LOAD = f"/usr/sbin/nft -f {RULES}"
_SERVICE = f"""\
[Unit]
Description=Firewall rules for libvirt
After=nftables.service
Before=network.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={_LOAD}

[Install]
WantedBy=multi-user.target
"""
# The host's own rules usually begin with `flush ruleset`.
_AFTER_FLUSH = f"[Service]\nExecStartPost=-{_LOAD}\nExecReload=-{_LOAD}\n"


def files(settings: Settings, qemu: Mapping[str, Value]) -> list[File]:
    table = File(RULES, _table(settings, qemu), notify=(REFRESH,))
    if not settings.manage_services:
        return [table]
    return [table, unit_file(UNIT, _SERVICE), unit_file("nftables.service.d/zz-edpm-libvirt.conf", _AFTER_FLUSH)]


def ports(settings: Settings, qemu: Mapping[str, Value]) -> list[str]:
    ranges = [f"{qemu[f'{use}_port_min']}-{qemu[f'{use}_port_max']}" for use in ("remote_display", "migration")]
    return [*ranges, *map(str, settings.ports.values())]


def _table(settings: Settings, qemu: Mapping[str, Value]) -> str:
    admit = f"meta mark set meta mark | {MARK} accept"
    rules = [f"tcp dport @ports {admit}"]
    if settings.firewall_sources:
        sources = sorted(settings.firewall_sources, key=lambda network: network.version)
        rules = [
            f"iif lo tcp dport @ports {admit}",
            *(f"{'ip' if each.version == 4 else 'ip6'} saddr {each} tcp dport @ports {admit}" for each in sources),
            # Only new connections, so that no answer to one of the host's own is lost.
            "tcp dport @ports tcp flags & (syn | ack) == syn drop",
        ]
    lines = [
        # Declared before it is deleted, so that one transaction replaces it whether or not it exists.
        f"table inet {TABLE}",
        f"delete table inet {TABLE}",
        f"table inet {TABLE} {{",
        "\tset ports {",
        "\t\ttype inet_service; flags interval; auto-merge",
        f"\t\telements = {{ {', '.join(ports(settings, qemu))} }}",
        "\t}",
        "\tchain input {",
        "\t\ttype filter hook input priority filter - 10; policy accept",
        *(f"\t\t{rule}" for rule in rules),
        "\t}",
        "}",
    ]
    return HEADER + "".join(f"{line}\n" for line in lines)
