"""The host's routing table."""

from __future__ import annotations

import json

from .._core import Host


def default_address(host: Host) -> str | None:
    """Nova's default for my_ip. The kernel's table is asked, and nothing is sent."""
    if not host.which("ip"):
        return None
    done = host.run("ip", "-json", "route", "get", "192.0.2.0")
    return None if done.returncode else next((route.get("prefsrc") for route in json.loads(done.stdout)), None)
