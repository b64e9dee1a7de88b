"""What others may know of edpm_libvirt on a host."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._core import Host, OperatorError, Wanted
from .._system import processes
from .wanted import Libvirt

# libvirt checks this many certificates of its CA file, and looks no further for an issuer.
MAX_AUTHORITIES = 16

_PUPPET_STATES = ("/opt/puppetlabs/puppet/cache/state", "/var/cache/puppet/state", "/var/lib/puppet/state")
_PUPPET_CLASS = re.compile(r"^nova::(?:compute|migration)\b\S*", re.MULTILINE)


@dataclass(frozen=True)
class Traits:
    """ports has tls and then tcp, each only where the host listens for peers that way."""

    ports: dict[str, int]
    last_migration_port: int = 0


def manages_daemons(wanted: Wanted) -> bool:
    return isinstance(wanted, Libvirt) and wanted.manage_services


def refuse_contained_libvirt(host: Host) -> None:
    """Guests outlive a stopped container, and a libvirt on the host could not take them back."""
    for process in processes.named(host, "libvirtd", "virtqemud", "qemu-"):
        is_tool = process.name.startswith("qemu-") and not any(word.startswith("guest=") for word in process.arguments)
        if process.contained and not is_tool:
            raise OperatorError(
                f"This host's libvirt runs in a container ({process.name}, process {process.pid}), as under Kolla, and "
                "a second one would fight it for the guests. Migrate the guests to other hosts, remove the libvirt and "
                "nova-compute containers, and run again. Nothing was changed."
            )


def puppet_obstacles(host: Host) -> Iterator[str]:
    """puppet-nova manages libvirt's files as well as Nova's."""
    for directory in _PUPPET_STATES:
        found = _PUPPET_CLASS.search(host.read(f"{directory}/classes.txt"))
        if found and not host.path(f"{directory}/agent_disabled.lock").exists():
            yield (
                f"Puppet last applied {found[0]} here ({directory}/classes.txt), and would put its files back. "
                "Run `puppet agent --disable` until the host has lost Nova's classes. "
                "If Puppet is gone, delete that file."
            )
            return
