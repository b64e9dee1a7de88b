"""A deploy on the host: survey, plan and apply, each for all the roles that it is given."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .._core import UNCHANGED, Change, Component, Host, OperatorError, Wanted, carry_out, following
from .._system import facts, packages
from . import components, status

_STATE = "runner"


@dataclass(frozen=True)
class Survey:
    system: facts.System
    roles: dict[str, object]
    # The id and the name of the state directory with which edpm-runner last deployed the host.
    state: Mapping[str, str] = field(default_factory=dict)
    status: status.Status = field(default_factory=status.Status)


@dataclass(frozen=True)
class Task:
    """One role on one host."""

    wanted: Wanted
    missing_packages: Sequence[str]
    depends_on: Collection[str]
    packages: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """pending has the roles with work to do, in check mode with all their changes. The others' services answered."""

    pending: dict[str, list[Change]]
    results: dict[str, dict[str, object]]


@dataclass(frozen=True)
class Applied:
    changes: list[Change]
    result: dict[str, object]
    survey: Survey | None


def survey(host: Host, roles: Sequence[str], *, thorough: bool = False) -> Survey:
    system, found = facts.gather(host), {role: components.class_of(role).survey(host) for role in roles}
    return Survey(system, found, host.records.read(_STATE), status.gather(host, system.packages, thorough=thorough))


def plan(host: Host, tasks: Mapping[str, Task], state: Mapping[str, str] | None = None) -> Plan:
    roles = components.for_all(host, {role: task.wanted for role, task in tasks.items()})
    refuse_obstacles(roles.values())
    pending: dict[str, list[Change]] = {}
    with host.records.locked():
        if state:
            host.records.write(_STATE, state)
        for role, component in roles.items():
            task = tasks[role]
            # What it would find now is not what it will find then.
            waits = bool(task.missing_packages or pending.keys() & set(task.depends_on))
            if host.check_mode:
                changes = list(packages.install(host, task.missing_packages))
                changes += carry_out(host, component.plan())
            else:
                changes = [] if waits else list(filter(None, [next(iter(component.plan()), None)]))
            if changes or waits:
                pending[role] = changes
            else:
                component.confirm()
    return Plan(pending, {role: component.result for role, component in roles.items() if component.result})


def refuse_obstacles(roles: Collection[Component[Wanted]]) -> None:
    """Name every obstacle at once, so that one look at a host is enough to fix the inventory."""
    if obstacles := dict.fromkeys(obstacle for component in roles for obstacle in component.obstacles()):
        listed = "".join(f"\n- {obstacle}" for obstacle in obstacles)
        raise OperatorError(f"This host was set up by other means, and cannot be adopted yet:{listed}\n{UNCHANGED[1:]}")


def install(host: Host, names: Sequence[str], surveyed: Sequence[str]) -> Applied:
    with host.records.locked():
        before, changes = facts.gather(host), carry_out(host, packages.install(host, names))
        after = survey(host, surveyed)
        # A virtual package, or a group, looks missing even when it is not.
        return Applied(changes if after.system != before else [], {}, after)


def apply(host: Host, role: str, wanted: Wanted, step: str | None, surveyed: Sequence[str]) -> Applied:
    """step names a method of the component that plans a part. Without one, all that is left is applied."""
    component = components.class_of(role)(host, wanted)
    with host.records.locked():
        changes = carry_out(host, getattr(component, step or "plan")())
        if step or host.check_mode:
            return Applied(changes, component.result, None)
        with following(lambda: any(change.changed for change in changes)):
            component.confirm()
            # The next role then needs no round trip to see what this one has done.
            return Applied(changes, component.result, survey(host, surveyed))
