"""What a host that someone else set up is told of edpm_libvirt's settings, to find what its guests would lose."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....module_utils._libvirt.adoption import WATCHED
from . import tls as _libvirt_tls
from .daemons import MODULAR, MONOLITH
from .files import PORTS
from .settings import Settings


def question(settings: Settings, listeners: Mapping[str, str]) -> dict[str, Any]:
    """Only the names of the operator's settings travel, since a value may be a password."""
    given = {file: [name for name in names if name in settings.config[file]] for file, names in WATCHED.items()}
    given["qemu"] += ["security_driver"] * (settings.security_driver != "auto")
    tls = {**_libvirt_tls.QEMU_SETTINGS, **_libvirt_tls.DAEMON_SETTINGS} if settings.tls else {}
    return {
        "accepted": settings.adoption_accept,
        "given": given,
        "defaults": {"dynamic_ownership": 1, **PORTS, **tls},
        "manage_services": settings.manage_services,
        "socket_group": settings.config[MONOLITH].get("unix_sock_group", "libvirt"),
        "listeners": dict(listeners),
        # The daemons that get masked: on a host that lacks the modular ones, and on one that has them.
        "retired": [list(MODULAR), list(MODULAR) if settings.mode == "monolithic" else [MONOLITH]],
    }
