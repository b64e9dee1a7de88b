"""The steps of the playbook reboot. Each can be repeated, and finds on the host how far an earlier run came."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from ...module_utils._core.errors import OperatorError
from .._inputs.reader import Inputs
from .._openstack.compute import seconds_since
from .._run.rollout import batch_sizes
from .action import UnreachableError
from .drain import Drain, is_free, refuse, settled
from .drain_plan import Policy, Scene
from .job import Visit

# Marks the service as ours to enable again. One that a person disabled keeps their reason, and stays disabled.
REASON = "edpm.compute is rebooting the host"
# A starting service may save its record once before it is ready.
_REPORTS_OF_A_START = 2
_ROUND_LAPSES_AFTER = 24 * 3600


def look(visit: Visit) -> dict[str, Any]:
    """Judge the inputs and ask the host. `away` is set for a host that an earlier run may have just rebooted."""
    timeout = visit.seconds("edpm_reboot_timeout")
    settings = {"strategy": visit.inputs.get("edpm_reboot_strategy"), "timeout": timeout}
    _drain(visit)
    try:
        visit.look()
    except UnreachableError as error:
        # A service that a person disabled has no mark of ours, so its last report must tell.
        service = visit.api.service(visit.name)
        disabled = service if service and service["status"] == "disabled" and service["updated_at"] else None
        if disabled and (disabled["disabled_reason"] == REASON or seconds_since(disabled["updated_at"]) < timeout):
            return {**settings, "away": True}
        raise OperatorError(f"{error} No host is rebooted while one is missing: mend it, or use --limit.") from None
    return {**settings, "away": False}


def order(inputs: Inputs, looks: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The hosts to work on, the unfinished ones first, and why each host is or is not among them.

    A forced run is a round, which each host notes. While some host is still due in it, forcing again continues it,
    unless nothing has happened in it for a day.
    """
    serial = batch_sizes(inputs, "edpm_reboot_serial")
    if not serial or "0" in serial:  # To Ansible, 0 means all hosts at once.
        raise OperatorError("edpm_reboot_serial must be a number of hosts from 1 up, a percentage, or a list of such.")
    rounds = {host: seen["found"]["round"] for host, seen in looks.items()}
    recent = {noted["began"] for noted in rounds.values() if time.time() - noted.get("at", 0) < _ROUND_LAPSES_AFTER}
    unfinished = sorted(recent & {noted["began"] for noted in rounds.values() if noted.get("due")})
    first, rest, spared, reasons = [], [], [], {}
    for host, seen in looks.items():
        found, strategy = seen["found"], seen["strategy"]
        served = rounds[host].get("began") in unfinished and not rounds[host]["due"]
        why = [*found["reasons"], *["edpm_reboot_strategy is force"] * (strategy == "force" and not served)]
        if found["job"] and (strategy != "never" or _has_rebooted(found)):
            first.append(host)
            reasons[host] = "An earlier run did not finish with it."
        elif why and strategy != "never":
            rest.append(host)
            reasons[host] = f"It needs a reboot: {'; '.join(why)}."
        elif why or found["job"]:
            reasons[host] = (
                f"It needs a reboot, but edpm_reboot_strategy is never: {'; '.join(why) or 'one was begun'}."
            )
        elif strategy == "force":
            spared.append(host)
            reasons[host] = f"The forced run of {rounds[host]['began']}, which this one continues, has rebooted it."
        else:
            reasons[host] = "It needs no reboot."
    began = unfinished[-1] if unfinished else time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    return {"hosts": first + rest, "serial": serial, "reasons": reasons, "round": began, "spared": spared}


def enlist(visit: Visit) -> None:
    if not visit.check_mode:
        visit.ask("enlist", record={"began": visit.inputs.other("edpm_reboot_order")["round"], "due": True})


def hold(visit: Visit) -> None:
    """Refuse what is known to be in the way, note the job, and keep new instances off the host."""
    visit.look()
    if not visit.facts["systemd"]:
        raise OperatorError("This host does not run systemd, so its kernel may be another's. It was not rebooted.")
    if _has_rebooted(visit.facts):
        return
    service, drain = visit.service(), _drain(visit)
    steps = drain.plan(drain.look() if service else Scene(visit.name, domains=visit.domains))
    refuse(steps.obstacles, f"{visit.name} was not rebooted:")
    ours = bool(service and (is_free(service) or service["disabled_reason"] == REASON))
    visit.note(boot_id=visit.facts["boot_id"], enable=ours)
    if service and is_free(service):
        if not visit.check_mode:
            visit.api.disable(service, REASON)
        visit.did("disable the service" if visit.check_mode else "disabled the service")
    if visit.check_mode:
        visit.done += [*steps.lines(), "reboot and verify the host", *["enable the service"] * ours]


def empty(visit: Visit) -> dict[str, Any]:
    """`reboot` says whether the host has yet to go down. It was asked a moment ago, so it never does so twice."""
    if visit.check_mode or _has_rebooted(visit.facts):
        return {"reboot": False}
    if visit.api.service(visit.name):
        _drain(visit).run()
    else:
        visit.look()
        refuse(_drain(visit).plan(Scene(visit.name, domains=visit.domains)).obstacles, f"{visit.name} has guests:")
    return {"reboot": not _has_rebooted(visit.facts)}


def resume(visit: Visit) -> None:
    """After the boot: wait for nova-compute, and start the instances that were shut down."""
    if visit.check_mode:
        if _has_rebooted(visit.facts):
            visit.done += [f"start the instance {instance} again" for instance in visit.job.get("stopped", ())]
            visit.done += ["verify the host, which has rebooted", *["enable the service"] * visit.job["enable"]]
        return
    visit.warnings += visit.ask("booted")["notes"]
    if (visit.facts["nova_starts"] or visit.job.get("stopped")) and visit.api.service(visit.name):
        _await_reports(visit)
    _start_again(visit)


def finish(visit: Visit) -> None:
    if not visit.check_mode:
        _enable(visit)
        visit.ask("close")


def give_up(visit: Visit) -> None:
    """The host was not rebooted, and is as good as before, so it goes back into service."""
    if visit.check_mode:
        return
    visit.look()
    if visit.job and not _has_rebooted(visit.facts):
        try:
            _start_again(visit)
        finally:
            _enable(visit)
        visit.ask("note", record={})


def _has_rebooted(found: Mapping[str, Any]) -> bool:
    return bool(found["job"] and found["job"]["boot_id"] != found["boot_id"])


def _drain(visit: Visit) -> Drain:
    policy = Policy(for_good=False, shut_down=visit.inputs.get("edpm_reboot_shutdown_guests"))
    return Drain(visit, policy, visit.seconds("edpm_reboot_drain_timeout"))


def _await_reports(visit: Visit) -> None:
    """A service stays up for a minute after it died, so only new reports count."""
    patience, reports = visit.patience(visit.inputs.get("edpm_nova_start_timeout")), set()
    while service := visit.api.service(visit.name):
        reports.add(service["updated_at"])
        if len(reports) > _REPORTS_OF_A_START:
            return
        patience.wait("nova-compute has not reported since the boot (edpm_nova_start_timeout)")


def _start_again(visit: Visit) -> None:
    """One instance that does not start keeps no other down."""
    if not (stopped := visit.job.get("stopped")):
        return
    timeout, started, problems = visit.seconds("edpm_reboot_drain_timeout"), [], {}
    for instance in stopped:
        try:
            if (found := settled(visit, instance, timeout)) and found.state == "stopped":
                visit.api.act(instance, "os-start")
                started.append(instance)
            elif found and found.state == "error":
                problems[instance] = f"{found} is in ERROR"
        except OperatorError as error:
            problems[instance] = f"{instance}: {str(error).rstrip('.')}"
    for instance in started:
        if (found := settled(visit, instance, timeout)) and found.state != "active":
            problems[instance] = f"{found}: {visit.api.last_failure(instance)}"
        elif found:
            visit.did(f"started {found} again")
    visit.note(stopped=sorted(problems))
    refuse(problems.values(), "These instances were shut down, and did not start. The next run tries again:")


def _enable(visit: Visit) -> None:
    if visit.job["enable"] and (service := visit.api.service(visit.name)) and service["disabled_reason"] == REASON:
        visit.api.enable(service)
        visit.did("enabled the service")
