"""The steps of the playbook reboot. Each can be repeated, and finds on the host how far an earlier run came."""

from ...module_utils._core import OperatorError, wire
from ...module_utils._maintenance import reboot
from ...module_utils._maintenance.state import Job
from ...module_utils._openstack import reasons
from ...module_utils._openstack.models import seconds_since
from .._verify.report import PASSED_OVER
from .drain import Drain
from .drain_plan import Policy
from .node import Node, Timer, UnreachableError, may_disable

# A starting service may save its record once before it is ready.
_REPORTS_OF_A_START = 2


def check(node: Node) -> dict[str, object]:
    """Validate the inputs and ask the host. `away` is set for a host that an earlier run may have just rebooted.

    A drained host may be off. It then has no `need`.
    """
    timeout = node.seconds("edpm_reboot_timeout")
    settings = {"strategy": node.inputs.get("edpm_reboot_strategy"), "timeout": timeout}
    _drain(node)
    try:
        return {**settings, "away": False, "need": wire.dumps(node.call(reboot.need, node.state_path))}
    except UnreachableError as error:
        service = node.api.service(node.name)
        if service and service.drained:
            node.warn(f"{PASSED_OVER} If it is booting, run again later.")
            return {**settings, "away": False}
        if service and not service.enabled and service.updated_at:
            # A service that a person disabled has no mark of ours, so its last report must tell.
            just_left = seconds_since(service.updated_at) < timeout
            if just_left or service.disabled_reason == reasons.REBOOT:
                return {**settings, "away": True}
        raise OperatorError(f"{error} No host is rebooted while one is missing: fix it, or use --limit.") from None


def join_round(node: Node) -> None:
    node.call(reboot.join_round, node.inputs.other("edpm_reboot_order")["round"])


def disable(node: Node) -> None:
    """Refuse what is known to be in the way, note the job, and keep new instances off the host."""
    node.refresh()
    if node.state.has_rebooted:
        return
    if not node.state.systemd:
        raise OperatorError("This host does not run systemd, so its kernel may be another's. It was not rebooted.")
    service = node.service()
    steps = _drain(node).check(registered=bool(service), heading="was not rebooted")
    enabled = bool(service and may_disable(service))
    ours = enabled or bool(service and service.disabled_reason == reasons.REBOOT)
    node.store(boot_id=node.state.boot_id, enable=ours)
    if node.check_mode:
        node.would(*["disable the service"] * enabled, *steps.lines())
        node.would("reboot and verify the host", *["enable the service"] * ours)
    elif service and enabled:
        node.api.disable(service, reasons.REBOOT)
        node.did("disabled the service")


def empty(node: Node) -> dict[str, object]:
    """`reboot` says whether the host has yet to go down. It was asked a moment ago, so it never does so twice."""
    if node.check_mode or node.state.has_rebooted:
        return {"reboot": False}
    if node.api.service(node.name):
        _drain(node).run()
    else:
        node.refresh()
        _drain(node).check(registered=False, heading="has guests")
    return {"reboot": not node.state.has_rebooted}


def resume(node: Node) -> None:
    """After the boot: wait for nova-compute, and start the instances that were shut down."""
    job = node.state.job
    if not node.check_mode:
        if (node.call(reboot.booted) or job.stopped) and node.api.service(node.name):
            _await_reports(node)
        _drain(node).start_again()
    elif node.state.has_rebooted:
        node.would(*(f"start the instance {instance} again" for instance in job.stopped))
        node.would("verify the host, which has rebooted", *["enable the service"] * bool(job.enable))


def finish(node: Node) -> None:
    if not node.check_mode:
        _enable(node)
        node.call(reboot.finish)


def give_up(node: Node) -> None:
    """The host was not rebooted, and is as good as before, so it goes back into service."""
    if node.check_mode:
        return
    node.refresh()
    if node.state.job.boot_id and not node.state.has_rebooted:
        try:
            _drain(node).start_again()
        finally:
            _enable(node)
        node.store(**vars(Job()))


def _drain(node: Node) -> Drain:
    policy = Policy(for_good=False, shut_down=node.inputs.get("edpm_reboot_shutdown_guests"))
    return Drain(node, policy, "edpm_reboot_drain_timeout")


def _await_reports(node: Node) -> None:
    """A service stays up for a minute after it died, so only new reports count."""
    timer, reports = Timer(node, node.inputs.get("edpm_nova_start_timeout")), set()
    while service := node.api.service(node.name):
        reports.add(service.updated_at)
        if len(reports) > _REPORTS_OF_A_START:
            return
        timer.wait("nova-compute has not reported since the boot (edpm_nova_start_timeout)")


def _enable(node: Node) -> None:
    if node.state.job.enable and (service := node.api.service(node.name)) and service.disabled_reason == reasons.REBOOT:
        node.api.enable(service)
        node.did("enabled the service")
