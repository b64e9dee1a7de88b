"""What edpm_nova needs to know of a host."""

from __future__ import annotations

import os
from typing import Any

from . import _nova_account


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    account = _nova_account.on_host()
    return {"kvm": os.path.exists("/dev/kvm"), "home": account.pw_dir if account else _nova_account.HOME}
