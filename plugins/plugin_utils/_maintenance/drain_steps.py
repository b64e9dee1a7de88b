"""The steps of the playbooks drain and undrain. Each can be repeated.

That a host is drained stands in Nova, so that it is known while the host is off. What to put back stands on the host.
"""

from collections.abc import Sequence

from ...module_utils._core import OperatorError
from ...module_utils._maintenance.state import Job
from ...module_utils._openstack import reasons
from ...module_utils._openstack.models import ComputeService, Instance
from .._run.settings import note_status
from .drain import Drain
from .drain_plan import Policy
from .node import Node, may_disable

# Nova's limit.
_LONGEST_REASON = 255


def check(node: Node) -> dict[str, object]:
    """Refuse what is known to be in the way. In check mode, `moving` has what each instance needs of another host."""
    drain, reason = _drain(node), _reason(node)
    node.refresh()
    service = _service(node)
    steps = drain.check(registered=True, heading="was not drained")
    if not node.check_mode:
        return {}
    node.would(*[f"disable the service: {reason}"] * (not service.drained), *steps.lines())
    _name_those_left(node, steps.left)
    held = {consumer: each for node_id in node.hypervisors for consumer, each in node.api.consumers(node_id).items()}
    moving = {str(instance): held[instance.id] for instance in (*steps.live, *steps.cold) if instance.id in held}
    return {"name": service.host, "zone": service.zone, "moving": moving}


def disable(node: Node) -> None:
    if node.check_mode:
        return
    if not (service := _service(node)).drained:
        in_service = may_disable(service) or service.disabled_reason == reasons.REBOOT
        node.store(enable=in_service, reason=None if in_service else service.disabled_reason)
    elif not node.inputs.get("edpm_drain_reason") or service.disabled_reason == _reason(node):
        return
    node.api.disable(service, _reason(node))
    node.did("disabled the service")
    note_status(node.inputs.host, drained=True)


def empty(node: Node) -> None:
    if not node.check_mode:
        _name_those_left(node, _drain(node).run())


def find(node: Node) -> dict[str, object]:
    """`drained` is also true of a host that a killed undrain has not finished with."""
    _drain(node)
    node.refresh()
    return {"drained": _service(node).drained or node.state.job != Job()}


def restore(node: Node) -> None:
    """Only an operator's reason is put back from the record. edpm_nova_schedulable may have changed meanwhile."""
    job, service, drain = node.state.job, _service(node), _drain(node)
    reason = None if node.inputs.get("edpm_nova_schedulable") else reasons.UNSCHEDULABLE
    if job.enable is False and job.reason != reasons.UNSCHEDULABLE:
        reason = job.reason or "It was disabled before it was drained"
    step = f"leave the service disabled: {reason}" if reason else "enable the service"
    if node.check_mode:
        node.would(*(f"start the instance {instance} again" for instance in job.stopped), *[step] * service.drained)
        return
    drain.confirm_cold_moves()
    drain.start_again()
    if service.drained:
        if reason:
            node.api.disable(service, reason)
        else:
            node.api.enable(service)
        node.did(f"done: {step}")
        note_status(node.inputs.host, drained=False)
    node.store(**vars(Job()))


def _name_those_left(node: Node, instances: Sequence[Instance]) -> None:
    for instance in instances:
        node.warn(f"{instance} stays on the host, as its metadata asks. It is {instance.state}.")


def _drain(node: Node) -> Drain:
    return Drain(node, Policy(for_good=True, may_stay=True), "edpm_drain_timeout")


def _service(node: Node) -> ComputeService:
    if not (service := node.service()):
        raise OperatorError(f"Nova has no compute service named {node.name}. Check canonical_hostname and the cloud.")
    return service


def _reason(node: Node) -> str:
    words = " ".join((node.inputs.get("edpm_drain_reason") or "").split())
    if len(reason := ": ".join(filter(None, (reasons.DRAIN, words)))) > _LONGEST_REASON:
        most = _LONGEST_REASON - len(reason) + len(words)
        raise OperatorError(f"edpm_drain_reason has {len(words)} characters, and the limit is {most}.")
    return reason
