"""The host's routing table."""

from __future__ import annotations

import json
from typing import Any


def default_address(module: Any) -> str | None:
    """Nova's default for my_ip. The kernel's table is asked, and nothing is sent."""
    if not (program := module.get_bin_path("ip")):
        return None
    status, output, _stderr = module.run_command([program, "-json", "route", "get", "192.0.2.0"])
    return None if status else next((route.get("prefsrc") for route in json.loads(output)), None)
