"""The host's addresses and routes."""

from __future__ import annotations

import ipaddress
import json

from .._core import Host


def default_address(host: Host) -> str | None:
    """Nova's default for my_ip. The kernel's table is asked, and nothing is sent."""
    if not host.which("ip"):
        return None
    done = host.run("ip", "-json", "route", "get", "192.0.2.0")
    return None if done.returncode else next((route.get("prefsrc") for route in json.loads(done.stdout)), None)


def addresses(host: Host) -> dict[str, list[str]]:
    """Of each interface, less the link-local ones. `ip` writes them as Python's ipaddress does."""
    links = json.loads(host.output("ip", "-json", "address"))
    return {link["ifname"]: [each["local"] for each in link["addr_info"] if each["scope"] != "link"] for link in links}


def interface_with(host: Host, address: str | None) -> str | None:
    try:
        short = str(ipaddress.ip_address(address or ""))
    except ValueError:
        return None
    return next((name for name, own in addresses(host).items() if short in own), None)
