"""How a migration leaves a host and arrives at it, and which few peers each host tries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._nova import existing as _nova_former

Traits = Mapping[str, Any]


def routes(settings: Mapping[str, Any], name: str, default_address: str | None) -> dict[str, Any]:
    """settings are those of the host's roles. In a URI, %s stands for the peer."""
    libvirt, nova = settings.get("edpm_libvirt"), settings.get("edpm_nova")

    def option(section: str, option: str) -> str:
        return _nova_former.value(options, f"{section}.{option}")

    given = {".".join(key): list(value.written) for key, value in nova.options.items() if value.written} if nova else {}
    options = {"DEFAULT.my_ip": [default_address or name], **given}
    ports = libvirt.ports if libvirt else {}
    if nova:
        scheme = option("libvirt", "live_migration_scheme") or "tcp"
        uri = option("libvirt", "live_migration_uri") or f"qemu+{scheme}://%s/system"
    else:
        uri = next((f"qemu+{scheme}://%s:{port}/system" for scheme, port in ports.items()), "qemu+tcp://%s/system")
    return {
        "uri": uri,
        # Without TLS, Nova is set to plain TCP even where nothing listens for it.
        "live": bool(ports) or not uri.startswith("qemu+tcp:"),
        "live_address": option("libvirt", "live_migration_inbound_addr") or name,
        "cold": bool(nova and nova.ssh),
        "cold_address": option("libvirt", "migration_inbound_addr").replace("%s", name) or option("DEFAULT", "my_ip"),
        "folder": nova.instances_path if nova else None,
    }


def ring(names: Sequence[str], reach: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Each host with the next few, so that every host is tried from both ends and the work grows in a line."""
    ordered = sorted(names)
    for place, name in enumerate(ordered):
        for step in range(1, min(reach[name], len(ordered) - 1) + 1):
            yield name, ordered[(place + step) % len(ordered)]


def probes(group: Mapping[str, Traits]) -> dict[str, list[dict[str, str]]]:
    """A way is tried if either end is set up for it, since a guest may be sent to any host of the group."""
    found: dict[str, list[dict[str, str]]] = {}
    able = [name for name, traits in group.items() if "routes" in traits]
    for name, peer in ring(able, {name: group[name]["peers"] for name in able}):
        here, there = group[name]["routes"], group[peer]["routes"]
        if here["live"] or there["live"]:
            address = there["live_address"]
            target = here["uri"].replace("%s", f"[{address}]" if ":" in address else address)
            found.setdefault(name, []).append({"peer": peer, "way": "libvirt", "target": target})
        if (here["cold"] or there["cold"]) and here["folder"] and there["folder"]:
            probe = {"peer": peer, "way": "ssh", "target": there["cold_address"], "folder": here["folder"]}
            found.setdefault(name, []).append(probe)
    return found
