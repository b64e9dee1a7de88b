"""Whether the hosts that stay in service have room for the instances of those that are to be drained."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._core import listed
from ...module_utils._openstack.api import Api


@dataclass(frozen=True)
class Source:
    """moving has each instance's amount of each resource class."""

    name: str
    zone: str
    moving: Mapping[str, Mapping[str, int]]


def verdicts(api: Api, sources: Mapping[str, Source]) -> Iterator[tuple[str, str]]:
    """Each host that has instances to move, with a sentence. The largest are placed first, each where most is free."""
    if api.hosts_of_down_cells():
        yield from ((host, "room was not checked, since a cell is down") for host in sources)
        return
    leaving = {source.name.lower() for source in sources.values()}
    zones = {each.host.lower(): each.zone for each in api.services() if each.enabled and not each.problem}
    targets = {each.id: zones.get(each.host.lower()) for each in api.hypervisors() if each.host.lower() not in leaving}
    candidates = functools.cache(lambda resources: api.candidates(dict(resources)))
    free: dict[str, dict[str, int]] = {}
    homeless: dict[str, list[str]] = {host: [] for host, source in sources.items() if source.moving}
    instances = [(host, name, need) for host, source in sources.items() for name, need in source.moving.items()]
    for host, name, need in sorted(instances, key=lambda each: -each[2].get("MEMORY_MB", 0)):
        offers = candidates(frozenset(need.items()))
        rooms = [
            free.setdefault(each, dict(offers[each])) for each in offers if targets.get(each) == sources[host].zone
        ]
        # A class that a host's own provider lacks is given by a shared one, such as Ceph's.
        fitting = [room for room in rooms if all(room.get(kind, amount) >= amount for kind, amount in need.items())]
        if not fitting:
            homeless[host].append(name)
            continue
        room = max(fitting, key=lambda each: each.get("MEMORY_MB", 0))
        room.update({kind: room[kind] - amount for kind, amount in need.items() if kind in room})
    for host, names in homeless.items():
        verdict = f"no room for {listed(names, 5)}" if names else "room for all that would move"
        yield host, f"by Placement, the other hosts of the zone {sources[host].zone} have {verdict}"
