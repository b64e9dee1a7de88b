"""Which of libvirt's daemons a host should run, and the state of their sockets."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypedDict

from ....module_utils._core import OperatorError
from ....module_utils._libvirt.facts import Facts
from ....module_utils._libvirt.wanted import DAEMONS, ESSENTIAL, MODULAR, MONOLITH, Layout
from ....module_utils._sockets.request import Request
from ..catalog import Target

# Each local socket's suffix in its unit's name, and the pattern of its path.
LOCAL_SOCKETS = {"": "/run/libvirt/{}-sock", "-ro": "/run/libvirt/{}-sock-ro", "-admin": "/run/libvirt/{}-admin-sock"}


class Platform(TypedDict):
    packages: dict[str, list[str]]
    emulators: dict[str, dict[str, list[str]]]
    daemons: list[str]
    guests_file: str
    qemu_group: str


Machine = Target[Facts, Platform]


def choose(mode: str, services: Collection[str] | None, host: Machine, *, installing: bool) -> Layout:
    """While packages are still to be installed, the host counts as having the daemons that they bring."""
    units = set(host.facts.units)
    if installing:
        units.update(f"{daemon}{end}" for daemon in host.platform["daemons"] for end in (".service", ".socket"))
    present = [daemon for daemon in DAEMONS if f"{daemon}.socket" in units]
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


def sockets(layout: Layout, listeners: Mapping[str, str], blocked: Collection[str]) -> Iterator[Request]:
    """listeners maps tls or tcp to its ListenStream. A blocked socket is left to start at the next boot."""
    for daemon in (*layout.daemons, *layout.retired):
        for suffix in (*LOCAL_SOCKETS, "-tls", "-tcp"):
            if (name := f"{daemon}{suffix}.socket") not in layout.units:
                continue
            if daemon in layout.retired:
                # Masked, because another unit's Wants= or Also= would bring back one that is only disabled.
                yield Request(name, enabled=False, masked=True)
            elif suffix in LOCAL_SOCKETS:
                yield Request(name, None if name in blocked else "started", enabled=True, masked=False)
            elif stream := listeners.get(suffix[1:]):
                yield Request(name, "started", enabled=True, masked=False, listen_stream=[stream])
            else:
                yield Request(name, "stopped", enabled=False, masked=False, listen_stream=[])
