"""The operations on a host's instances that a restart of nova-compute would break."""

from __future__ import annotations

from .._openstack.api import Api
from .._openstack.models import ABANDONED_AFTER, ComputeService, Instance, Migration

# nova-compute takes these up again as it starts.
_RESUMED = ("deleting", "soft-deleting", "powering-off", "powering-on")
# These give an instance no task_state.
_ATTACHMENTS = ("_volume", "_interface", "_share")
_ATTACHMENT_SECONDS = 3600
_ENDING_SECONDS = 600


def under_way(api: Api, service: ComputeService, compute_id: str | None) -> list[str]:
    """Each in words. The tasks of a service that is down go nowhere, and a restart may be what they need."""
    migrations = api.migrations(service.host, ended_within=_ENDING_SECONDS)
    moving = [item for item in migrations if item.in_flight and not item.abandoned]
    if moving or not service.up:
        return [f"the migration of {item.instance} ({item.status})" for item in moving]
    if ending := _endings(api, migrations):
        return ending
    instances = api.instances(service.host)
    # Attachments take a call for each instance, and a task may begin meanwhile.
    return _tasks(instances) or _attachments(api, instances) or _tasks(_here_or_coming(api, service, compute_id))


def _endings(api: Api, migrations: list[Migration]) -> list[str]:
    """Nova calls a resize confirmed or reverted before it has cleared the host that the instance has left."""
    return [
        f"the action {action} of {instance}"
        for instance in dict.fromkeys(item.instance for item in migrations if item.status in ("confirmed", "reverted"))
        for action in api.running_actions(instance, ("confirmResize", "revertResize"), _ENDING_SECONDS)
    ]


def _tasks(instances: list[Instance]) -> list[str]:
    return [
        f"the task {instance.task or instance.state} of {instance}"
        for instance in instances
        if (instance.task not in _RESUMED if instance.task else instance.state == "building")
        and instance.idle < ABANDONED_AFTER
    ]


def _attachments(api: Api, instances: list[Instance]) -> list[str]:
    return [
        f"the action {action} of {instance}"
        for instance in instances
        for action in api.running_actions(instance.id, _ATTACHMENTS, _ATTACHMENT_SECONDS)
    ]


def _here_or_coming(api: Api, service: ComputeService, compute_id: str | None) -> list[Instance]:
    """The scheduler allocates to an instance before the host claims it."""
    here = api.instances(service.host)
    coming = set(api.consumers(compute_id) if compute_id else ()) - {instance.id for instance in here}
    return [*here, *filter(None, map(api.instance, sorted(coming)))]
