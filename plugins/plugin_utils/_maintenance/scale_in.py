"""The steps of the playbook scale_in. Each can be repeated, and does only what is left."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ...module_utils._core.errors import OperatorError
from ...module_utils._openstack.states import Service
from .._openstack.compute import same_host
from .._roles.nova_cells import resolver as edpm_nova_cells
from .._run.preflight import Findings
from .action import UnreachableError
from .drain import Drain, is_free, refuse
from .drain_plan import Policy, Scene
from .job import Visit

REASON = "edpm.compute is removing the host"
# Three of Nova's default intervals between reports.
_SILENCE_SECONDS = 30
_HOW = "Name each host in full, as in --limit compute-7.example.com,compute-8.example.com. No host was touched."


def check_named(
    chosen: Sequence[str], patterns: Iterable[Any], hosts: Collection[str], groups: Collection[str]
) -> None:
    """Each chosen host must be spelled out in one of the patterns, and no word there may be a slip."""
    words = {
        word
        for pattern in patterns
        for part in (pattern if isinstance(pattern, list) else [pattern or ""])
        for word in ([part] if part in hosts else re.split(r"[,\s]+", str(part)))
        if word
    }
    unnamed = Findings()
    for host in chosen:
        unnamed.add(host, ["scale_in takes no group and no pattern."] * (host not in words))
    if lines := unnamed.lines():
        raise OperatorError(f"{lines[0]} {_HOW}")
    if strays := sorted(word for word in words if word not in chosen and word not in groups):
        raise OperatorError(f"{', '.join(strays)} is not the name of one of the compute hosts. {_HOW}")


def check(visit: Visit) -> dict[str, Any]:
    """Refuse all that can be known beforehand. Returns the arguments of the step on the control host."""
    cells = edpm_nova_cells.resolve(visit.inputs)
    drain, may_be_dead = _drain(visit), visit.inputs.get("edpm_scale_in_dead")
    try:
        visit.look()
    except UnreachableError as error:
        if not may_be_dead:
            raise OperatorError(f"{error} If it is off for good, set edpm_scale_in_dead: true.") from None
    if foreign := visit.facts.get("foreign_units"):
        raise OperatorError(f"{foreign[0]} would start nova-compute again. Stop its unit, remove it, and run again.")
    if not (service := visit.service()):
        visit.warnings.append(f"Nova has no service named {visit.name}. Unless it was removed, check name and cloud.")
    if service and not visit.facts:
        _check_dead(visit, service)
    scene = drain.look() if service else Scene(visit.name, domains=visit.domains)
    steps, heading = drain.plan(scene), f"{visit.name} was not removed:"
    if not visit.facts:
        advice = "is on this dead host. Evacuate it or delete it"
        refuse((f"{instance} {advice}" for instance in scene.instances), heading)
    elif not visit.inputs.get("edpm_scale_in_drain"):
        advice = "is on the host. Move it or delete it, or set edpm_scale_in_drain: true"
        refuse((f"{instance} {advice}" for instance in (*scene.instances, *scene.arriving)), heading)
    refuse(steps.obstacles, heading)
    if visit.check_mode:
        visit.done += ["disable the service"] * _needs_disabling(service) + steps.lines()
    return {
        "control": cells.control,
        "name": visit.name,
        **{key: cells.shared[key] for key in ("nova_manage", "config_file")},
    }


def hold(visit: Visit) -> None:
    if not visit.check_mode and (service := visit.api.service(visit.name)) and _needs_disabling(service):
        visit.api.disable(service, REASON)
        visit.did("disabled the service")


def empty(visit: Visit) -> None:
    if visit.check_mode or not visit.api.service(visit.name):
        return
    drain = _drain(visit)
    if visit.facts and visit.inputs.get("edpm_scale_in_drain"):
        drain.run()
        return
    patience = visit.patience(visit.seconds("edpm_scale_in_drain_timeout"))
    while True:
        scene = drain.look()
        steps, heading = drain.plan(scene), f"{visit.name} was not removed:"
        refuse((f"{instance} has come to the host meanwhile" for instance in scene.instances), heading)
        refuse(steps.obstacles, heading)
        if steps.confirm:  # A killed drain left it.
            drain.confirm(steps.confirm[0])
        elif steps.waits:
            patience.wait(", and ".join(steps.waits[:5]))
        else:
            return


def remove(visit: Visit) -> None:
    """nova-compute goes first, or it would make its records anew. The host keeps its compute_id until they are gone."""
    if visit.facts:
        if visit.nodes:
            visit.note(nodes={**visit.job.get("nodes", {}), **visit.nodes})
        visit.ask("stop")
    service, api = visit.api.service(visit.name), visit.api
    if service and not visit.facts:
        _check_dead(visit, service)
    providers, aggregates = _providers(visit, service), api.aggregates(visit.name)
    if visit.check_mode:
        visit.done += [f"take the host out of the aggregate {name}" for name in aggregates]
        visit.done += ["delete the service"] * bool(service)
        visit.done += [f"delete the resource provider {provider['name']}" for provider in providers]
        return
    _release(visit, {provider["uuid"] for provider in providers})
    if service:
        # Nova fails on a hypervisor that has no provider.
        for node in visit.nodes.keys() - {provider["uuid"] for provider in providers}:
            api.create_provider(node, node)
        api.delete_service(service)
        visit.did("deleted the service" + f", and left the aggregates {', '.join(aggregates)}" * bool(aggregates))
    for provider in _providers(visit, None):  # Nova says nothing if it could not delete them.
        api.delete_provider(provider["uuid"])
        visit.did(f"deleted the resource provider {provider['name']}")
    if api.service(visit.name) or _providers(visit, None):
        raise OperatorError(f"{visit.name} came back: a nova-compute of that name still runs. Stop it, and run again.")
    if left := api.aggregates(visit.name):
        visit.warnings.append(
            f"The aggregates {', '.join(left)} still list {visit.name}. Its service was deleted in some other way, "
            "and without one Nova's API cannot take it out. Delete its rows from the table aggregate_hosts."
        )


def wipe(visit: Visit) -> None:
    if visit.facts:
        visit.warnings += visit.ask("wipe")["notes"]
    else:
        visit.warnings.append(
            "The dead host keeps its credentials. Erase it before it starts again, or it will register anew."
        )


def _drain(visit: Visit) -> Drain:
    return Drain(visit, Policy(for_good=True), visit.seconds("edpm_scale_in_drain_timeout"))


def _needs_disabling(service: Service | None) -> bool:
    return bool(service and is_free(service))


def _check_dead(visit: Visit, service: Service) -> None:
    """A service that was forced down shows as down even while it reports."""
    alive = service["state"] == "up"
    if service["forced_down"]:
        visit.pause(_SILENCE_SECONDS)
        alive = (visit.api.service(visit.name) or service)["updated_at"] != service["updated_at"]
    if alive:
        raise OperatorError(
            f"{visit.name} cannot be reached, but Nova still hears from it, and its nova-compute would register anew. "
            "Mend the connection, or power the host off and run again once Nova shows its service as down."
        )


def _providers(visit: Visit, service: Service | None) -> list[dict[str, Any]]:
    """The host's resource providers with all below them, each before its parent.

    One that Nova does not list for the service counts only if no hypervisor has it, so that it is no other host's.
    """
    api, own = visit.api, visit.nodes if service else {}
    hints = {*visit.nodes, *visit.job.get("nodes", {}), *filter(None, [visit.facts.get("compute_id")])}
    hints |= {item["uuid"] for item in api.providers(name=visit.name) if not item["parent_provider_uuid"]}
    found = {
        provider["uuid"]: provider
        for root in sorted(hints)
        if root in own or not api.host_of(root)
        for provider in api.providers(in_tree=root)
    }

    def depth(provider: dict[str, Any]) -> int:
        return 1 + depth(found[parent]) if (parent := provider["parent_provider_uuid"]) else 0

    return sorted(found.values(), key=depth, reverse=True)


def _release(visit: Visit, providers: set[str]) -> None:
    """Drop the allocations that evacuations and failed moves left behind, which would keep the providers for ever."""
    consumers = sorted({consumer for provider in providers for consumer in visit.api.consumers(provider)})
    instances = filter(None, map(visit.api.instance, consumers))
    here = [instance for instance in instances if same_host(instance.host, visit.name) or instance.task]
    refuse((f"{instance} still needs the host" for instance in here), f"{visit.name} was not removed:")
    for consumer in consumers:
        visit.api.release(consumer, providers)
        visit.did(f"dropped the stale allocation of {consumer}")
