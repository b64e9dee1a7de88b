"""The steps of the playbook scale_in. Each can be repeated, and does only what is left."""

import re
from collections.abc import Collection, Iterable, Sequence

from ...module_utils._core import OperatorError
from ...module_utils._maintenance import retire
from ...module_utils._openstack import reasons
from ...module_utils._openstack.models import ComputeService, Provider, same_host
from .._roles import catalog
from .._roles.nova_cells import interface as cells
from .._run.preflight import Messages
from .drain import Drain
from .drain_plan import Policy
from .node import Node, UnreachableError, may_disable, refuse

# Three of Nova's default intervals between reports.
_SILENCE_SECONDS = 30
_HOW = "Name each host in full, as in --limit compute-7.example.com,compute-8.example.com. No host was touched."


def check_named(
    chosen: Sequence[str],
    patterns: Iterable[object],
    hosts: Collection[str],
    groups: Collection[str],
    playbook: str = "scale_in",
) -> None:
    """Each chosen host must be spelled out in one of the patterns, and no word there may be a slip."""
    words = {
        word
        for pattern in patterns
        for part in (pattern if isinstance(pattern, list) else [pattern or ""])
        for word in ([str(part)] if part in hosts else re.split(r"[,\s]+", str(part)))
        if word
    }
    unnamed = Messages()
    for host in chosen:
        unnamed.add(host, [f"{playbook} takes no group and no pattern."] * (host not in words))
    if lines := unnamed.lines():
        raise OperatorError(f"{lines[0]} {_HOW}")
    if strays := sorted(word for word in words if word not in chosen and word not in groups):
        raise OperatorError(f"{', '.join(strays)} is not the name of one of the compute hosts. {_HOW}")


def locate(node: Node) -> dict[str, object]:
    """The arguments of the step on the control host. An execution node knows of no such host."""
    return {**cells.nova_manage(node.inputs), "name": node.name}


def check(node: Node) -> dict[str, object]:
    """Refuse all that can be known beforehand. Returns what `locate` does."""
    control = locate(node)
    _drain(node)  # Bad input is refused before any connection.
    may_be_dead = node.inputs.get("edpm_scale_in_dead")
    try:
        node.refresh()
    except UnreachableError as error:
        if not may_be_dead:
            raise OperatorError(f"{error} If it is off for good, set edpm_scale_in_dead: true.") from None
    if foreign := node.state.foreign_units:
        raise OperatorError(f"{foreign[0]} would start nova-compute again. Stop its unit, remove it, and run again.")
    if not (service := node.service()):
        node.warn(f"Nova has no service named {node.name}. Unless it was removed, check name and cloud.")
    if service and not node.reached:
        _check_dead(node, service)
    steps = _drain(node).check(registered=bool(service), heading="was not removed")
    if node.check_mode:
        node.would(*["disable the service"] * bool(service and may_disable(service)), *steps.lines())
    return control


def disable(node: Node) -> None:
    if not node.check_mode and (service := node.api.service(node.name)) and may_disable(service):
        node.api.disable(service, reasons.SCALE_IN)
        node.did("disabled the service")


def empty(node: Node) -> None:
    if not node.check_mode and node.api.service(node.name):
        _drain(node).run()


def remove(node: Node) -> None:
    """nova-compute goes first, or it would make its records anew. The host keeps its compute_id until they are gone."""
    if node.reached:
        node.store(nodes={**node.state.job.nodes, **node.hypervisors})
        node.report(node.call(retire.stop_nova))
    service, api = node.api.service(node.name), node.api
    if service and not node.reached:
        _check_dead(node, service)
    providers, aggregates = _providers(node, service), _aggregates(node)
    if node.check_mode:
        node.would(*(f"take the host out of the aggregate {name}" for name in aggregates))
        node.would(*["delete the service"] * bool(service))
        node.would(*(f"delete the resource provider {provider.name}" for provider in providers))
        return
    _release(node, {provider.uuid for provider in providers})
    if service:
        # Nova fails on a hypervisor that has no provider.
        for hypervisor in node.hypervisors.keys() - {provider.uuid for provider in providers}:
            api.create_provider(hypervisor, hypervisor)
        api.delete_service(service)
        node.did("deleted the service" + f", and left the aggregates {', '.join(aggregates)}" * bool(aggregates))
    for provider in _providers(node, None):  # Nova says nothing if it could not delete them.
        api.delete_provider(provider.uuid)
        node.did(f"deleted the resource provider {provider.name}")
    if api.service(node.name) or _providers(node, None):
        raise OperatorError(f"{node.name} came back: a nova-compute of that name still runs. Stop it, and run again.")
    if left := _aggregates(node):
        node.warn(
            f"The aggregates {', '.join(left)} still list {node.name}. Its service was deleted in some other way, "
            "and without one Nova's API cannot take it out. Delete its rows from the table aggregate_hosts."
        )


def wipe(node: Node) -> None:
    if node.reached:
        node.report(node.call(retire.wipe, catalog.with_components(), node.state_path))
    else:
        node.warn("The dead host keeps its credentials. Erase it before it starts again, or it will register anew.")


def _drain(node: Node) -> Drain:
    refusal = "is on the host. Move it or delete it, or set edpm_scale_in_drain: true"
    refusal = "" if node.inputs.get("edpm_scale_in_drain") else refusal
    policy = Policy(True, refusal=refusal if node.reached else "is on this dead host. Evacuate it or delete it")
    return Drain(node, policy, "edpm_scale_in_drain_timeout")


def _aggregates(node: Node) -> list[str]:
    return [aggregate.name for aggregate in node.api.aggregates() if aggregate.has(node.name)]


def _check_dead(node: Node, service: ComputeService) -> None:
    """A service that was forced down shows as down even while it reports."""
    alive = service.up
    if service.forced_down:
        node.pause(_SILENCE_SECONDS)
        alive = (node.api.service(node.name) or service).updated_at != service.updated_at
    if alive:
        raise OperatorError(
            f"{node.name} cannot be reached, but Nova still hears from it, and its nova-compute would register anew. "
            "Fix the connection, or power the host off and run again once Nova shows its service as down."
        )


def _providers(node: Node, service: ComputeService | None) -> list[Provider]:
    """The host's resource providers with all below them, each before its parent.

    One that Nova does not list for the service counts only if no hypervisor has it, so that it is no other host's.
    """
    api, own = node.api, node.hypervisors if service else {}
    hints = {*node.hypervisors, *node.state.job.nodes, *filter(None, [node.state.compute_id])}
    hints |= {item.uuid for item in api.providers(name=node.name) if not item.parent}
    found = {
        provider.uuid: provider
        for root in sorted(hints)
        if root in own or not api.host_of(root)
        for provider in api.providers(in_tree=root)
    }

    def depth(provider: Provider) -> int:
        return 1 + depth(found[parent]) if (parent := provider.parent) else 0

    return sorted(found.values(), key=depth, reverse=True)


def _release(node: Node, providers: set[str]) -> None:
    """Drop the allocations that evacuations and failed moves left behind, which would keep the providers for ever."""
    consumers = sorted({consumer for provider in providers for consumer in node.api.consumers(provider)})
    instances = filter(None, map(node.api.instance, consumers))
    here = [instance for instance in instances if same_host(instance.host, node.name) or instance.task]
    refuse((f"{instance} still needs the host" for instance in here), f"{node.name} was not removed:")
    for consumer in consumers:
        node.api.release(consumer, providers)
        node.did(f"dropped the stale allocation of {consumer}")
