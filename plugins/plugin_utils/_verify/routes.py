"""How a migration leaves a host and arrives at it, and which few peers each host tries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._libvirt import interface as libvirt
from ...module_utils._nova import interface as nova
from ...module_utils._verify.peers import Probe
from .member import Member


@dataclass(frozen=True)
class _End:
    """In the URI, %s stands for the peer. live says whether the host is set up for live migration."""

    uri: str
    address: str
    live: bool
    migration: nova.Migration | None
    port: int


def probes(group: Mapping[str, Member]) -> dict[str, list[Probe]]:
    ends = {name: end for name, member in group.items() if (end := _end(member))}
    found: dict[str, list[Probe]] = {}
    for name, peer in ring({name: group[name].peers for name in ends}):
        for probe in _between(ends[name], ends[peer], peer):
            found.setdefault(name, []).append(probe)
    return found


def ring(reach: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Each host with the next few, so that every host is tried from both ends and the work grows in a line."""
    ordered = sorted(reach)
    for place, name in enumerate(ordered):
        for step in range(1, min(reach[name], len(ordered) - 1) + 1):
            yield name, ordered[(place + step) % len(ordered)]


def _end(member: Member) -> _End | None:
    """With either role in doubt, so is the way to the host."""
    if not (moving := member.traits.keys() & {"edpm_libvirt", "edpm_nova"}) or not all(map(member.traits.get, moving)):
        return None
    listening = member.traits_of(libvirt.Traits) or libvirt.Traits({})
    ports, port = listening.ports, listening.last_migration_port
    if traits := member.traits_of(nova.Traits):
        migration = traits.migration
        # Without TLS, Nova is set to plain TCP even where nothing listens for it.
        live = bool(ports) or not migration.uri.startswith("qemu+tcp:")
        return _End(migration.uri, migration.live_address, live, migration, port)
    uri = next((f"qemu+{scheme}://%s:{number}/system" for scheme, number in ports.items()), "qemu+tcp://%s/system")
    return _End(uri, member.name, bool(ports), None, port)


def _between(here: _End, there: _End, peer: str) -> Iterator[Probe]:
    """A way is tried if either end is set up for it, since a guest may be sent to any host of the group."""
    if here.live or there.live:
        address = f"[{there.address}]" if ":" in there.address else there.address
        memory = (there.address, there.port) if there.port else None
        yield Probe(peer, "libvirt", here.uri.replace("%s", address), memory=memory)
    if here.migration and there.migration and (here.migration.has_ssh_key or there.migration.has_ssh_key):
        yield Probe(peer, "ssh", there.migration.cold_address, here.migration.instances_path, there.migration.name)
