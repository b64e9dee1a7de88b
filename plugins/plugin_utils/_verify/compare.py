"""What would break a migration inside one group of hosts, from their traits. No pair of hosts is ever formed."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeVar

from ...module_utils._ceph_client import interface as ceph
from ...module_utils._core import Finding, Identifier, listed
from ...module_utils._nova import interface as nova
from .member import Member

Group = Mapping[str, Member]
Found = Iterator[tuple[str, Finding]]
T = TypeVar("T", bound=Hashable)

_APART = "If guests are not meant to move between them, set edpm_verify_migration_group."


def groups(hosts: Group) -> list[Group]:
    """A host that could not be checked, or whose libvirt did not answer, is in no group."""
    classes = _classes({name: member.group for name, member in hosts.items() if member.uuid})
    return [{name: hosts[name] for name in names} for names in classes.values()]


def compare(group: Group) -> Found:
    yield from _secrets(group)
    yield from _cpus(group)
    yield from _uuids(group)


def duplicates(hosts: Group) -> Found:
    """Among all hosts, since groups share their storage and their networks."""
    owners: dict[Identifier, list[str]] = defaultdict(list)
    for name in sorted(hosts):
        for identifier in hosts[name].identifiers:
            owners[identifier].append(name)
    for shared, names in owners.items():
        if len(names) > 1:
            problem = f"The hosts {listed(names, 3)} share the {shared.what} {shared.value}."
            finding = Finding("duplicate", "", problem, f"Give each its own {shared.variable}, and run deploy.")
            yield from ((name, finding) for name in names)


def _classes(values: Mapping[str, T]) -> dict[T, list[str]]:
    """The hosts that have each value, the commonest value first."""
    classes: dict[T, list[str]] = defaultdict(list)
    for name in sorted(values):
        classes[values[name]].append(name)
    return dict(sorted(classes.items(), key=lambda item: -len(item[1])))


def _odd_ones(values: Mapping[str, T]) -> Iterator[tuple[str, T, str]]:
    """Each host that differs from most, with the others' value and names. With no majority, that is every host."""
    classes = list(_classes(values).items())
    if len(classes) < 2:
        return
    first, second = ((value, listed(names, 3)) for value, names in classes[:2])
    if len(classes[0][1]) == len(classes[1][1]):
        yield from ((name, *second) for name in classes[0][1])
    yield from ((name, *first) for _value, names in classes[1:] for name in names)


def _secrets(group: Group) -> Found:
    """Only secrets that some host's inputs ask for count. Each host gets one finding for all of them."""
    held = {name: traits for name, member in group.items() if (traits := member.traits_of(ceph.Traits))}
    needed = {uuid for traits in held.values() for uuid in traits.needed_secrets}
    holders: dict[str, dict[str, str | None]] = defaultdict(dict)
    for name, traits in held.items():
        for uuid in needed.intersection(traits.secrets):
            holders[uuid][name] = traits.secrets[uuid]
    faults: dict[str, list[str]] = defaultdict(list)
    for uuid, digests in sorted(holders.items()):
        if 2 * len(digests) < len(held):
            for name in digests:
                faults[name].append(f"{uuid} is missing on most other hosts")
        else:
            some = listed(sorted(digests), 3)
            for name in held.keys() - digests.keys():
                faults[name].append(f"{uuid} is missing, unlike on {some}")
        for name, _value, others in _odd_ones({name: digest for name, digest in digests.items() if digest}):
            faults[name].append(f"{uuid} has another value on {others}")
    advice = f"Give these hosts the same Ceph files and UUIDs, and run deploy. {_APART}"
    for name, texts in faults.items():
        yield name, Finding("secret", "", f"The libvirt secret {listed(texts, between='; ')}.", advice)


def _cpus(group: Group) -> Found:
    cpus = {name: each.cpu for name in group if (each := group[name].traits_of(nova.Traits)) and each.cpu}
    advice = f"Set edpm_nova_cpu_models to a model that all these hosts can run. {_APART}"
    for name, usual, others in _odd_ones(cpus):
        if cpus[name].model != usual.model:
            problem = f"Its guests get the CPU {cpus[name].model}, and those of {others} get {usual.model}."
        else:
            unshared = sorted({feature.lstrip("-") for feature in {*usual.features} ^ {*cpus[name].features}})
            problem = f"Its guests' CPU differs from that on {others} in the features {listed(unshared)}."
        yield name, Finding("cpu", "", problem, advice)


def _uuids(group: Group) -> Found:
    advice = "libvirt takes them for one host. Give each its own edpm_libvirt_host_uuid, and run deploy."
    for uuid, names in _classes({name: member.uuid for name, member in group.items()}).items():
        if len(names) > 1:
            finding = Finding("uuid", "", f"The hosts {listed(names, 3)} share the host UUID {uuid}.", advice)
            yield from ((name, finding) for name in names)
