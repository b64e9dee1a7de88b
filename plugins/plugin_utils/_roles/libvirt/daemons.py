"""Which of libvirt's daemons a host should run, and the state of their sockets."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils._core.errors import OperatorError
from ..catalog import Host

MONOLITH = "libvirtd"
ESSENTIAL = ("virtqemud", "virtproxyd", "virtsecretd")
MODULAR = (*ESSENTIAL, "virtnodedevd", "virtnwfilterd", "virtstoraged", "virtnetworkd", "virtinterfaced")
HELPERS = ("virtlogd", "virtlockd")
ALL = (MONOLITH, *MODULAR, *HELPERS)
LISTENERS = (MONOLITH, "virtproxyd")
# Each local socket's suffix in its unit's name, and the pattern of its path.
LOCAL_SOCKETS = {"": "/run/libvirt/{}-sock", "-ro": "/run/libvirt/{}-sock-ro", "-admin": "/run/libvirt/{}-admin-sock"}


@dataclass(frozen=True)
class Layout:
    hypervisor: str
    listener: str
    daemons: list[str]
    retired: list[str]
    units: frozenset[str]


def choose(mode: str, services: Collection[str] | None, host: Host, *, installing: bool) -> Layout:
    """While packages are still to be installed, the host counts as having the daemons that they bring."""
    units = set(host.facts["edpm_libvirt"]["units"])
    if installing:
        units.update(f"{daemon}{end}" for daemon in host.platform["daemons"] for end in (".service", ".socket"))
    present = [daemon for daemon in ALL if f"{daemon}.socket" in units]
    modular = mode == "modular" or (mode == "auto" and all(daemon in present for daemon in ESSENTIAL))
    needed = [*(ESSENTIAL if modular else [MONOLITH]), "virtlogd"]
    if missing := [daemon for daemon in needed if daemon not in present]:
        raise OperatorError(
            f"edpm_libvirt_daemon_mode is {mode}, but this host has no {', '.join(missing)}. "
            + ("Debian and Ubuntu do not package the modular daemons. " if modular else "")
            + f"{'Install them' if mode == 'auto' else 'Install them, or use auto'}. Nothing was changed."
        )
    retired = [MONOLITH] if modular else MODULAR
    asked = [daemon for daemon in (present if services is None else services) if daemon not in retired]
    if not installing and (missing := [daemon for daemon in asked if daemon not in present]):
        raise OperatorError(
            f"edpm_libvirt_services names {', '.join(missing)}, which this host does not have. "
            "Add its package to edpm_libvirt_packages, or take it off the list. Nothing was changed."
        )
    return Layout(
        hypervisor="virtqemud" if modular else MONOLITH,
        listener="virtproxyd" if modular else MONOLITH,
        daemons=[daemon for daemon in present if daemon in needed or daemon in asked],
        retired=[daemon for daemon in present if daemon in retired],
        units=frozenset(units),
    )


def sockets(layout: Layout, listeners: Mapping[str, str], blocked: Collection[str]) -> list[dict[str, Any]]:
    """listeners maps tls or tcp to its ListenStream. A blocked socket is left to start at the next boot."""
    on = {"state": "started", "enabled": True, "masked": False}
    units: list[dict[str, Any]] = []
    for daemon in (*layout.daemons, *layout.retired):
        for suffix in (*LOCAL_SOCKETS, "-tls", "-tcp"):
            name, stream = f"{daemon}{suffix}.socket", listeners.get(suffix[1:])
            if name not in layout.units:
                continue
            if daemon in layout.retired:
                # Masked, because another unit's Wants= or Also= would bring back one that is only disabled.
                units.append({"name": name, "enabled": False, "masked": True})
            elif suffix in LOCAL_SOCKETS:
                units.append({"name": name, **on, **({"state": None} if name in blocked else {})})
            elif stream:
                units.append({"name": name, **on, "listen_stream": [stream]})
            else:
                units.append({"name": name, "state": "stopped", "enabled": False, "masked": False, "listen_stream": []})
    return units
