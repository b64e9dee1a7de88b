"""One host under maintenance, as the controller sees it: the host's own account, the control plane, and the clock."""

import dataclasses
import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from ansible.utils.display import Display

from ...module_utils._core import Change, Host, OperatorError, wire
from ...module_utils._maintenance import state
from ...module_utils._openstack import reasons
from ...module_utils._openstack.api import Api
from ...module_utils._openstack.models import ComputeService, Instance, same_host
from ...module_utils._openstack.transport import PAUSES, ApiError
from .._inputs.identity import host_name
from .._inputs.reader import Inputs
from .._openstack import sdk

P = ParamSpec("P")
R = TypeVar("R")

_PAUSE_SECONDS = 3
_REMINDER_SECONDS = 60
# Ansible adds a timeout to a date, and would overflow only once the host is going down.
_MAX_SECONDS = 365 * 24 * 3600


class UnreachableError(OperatorError):
    """The host gave no connection."""


class TimedOutError(OperatorError):
    """What was waited for goes on."""


class Caller(Protocol):
    def __call__(self, function: Callable[Concatenate[Host, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a function on the host."""


class Node:
    """state is what the host last said of itself, if it is `reached`. done has the changes, in words."""

    def __init__(self, playbook: str, inputs: Inputs, call: Caller, *, check_mode: bool = False) -> None:
        self.playbook, self.inputs, self.call, self.check_mode = playbook, inputs, call, check_mode
        self.name = host_name(inputs)
        self.state, self.reached = state.State(), False
        self.done: list[str] = []
        self._hypervisors: dict[str, str] | None = None
        self._parent = os.getppid()

    def dumps(self) -> str:
        """What the next task need not ask again. Nova lists only the whole cloud's hypervisors."""
        return wire.dumps((self.state, self.reached, self._hypervisors if self.reached else None))

    def loads(self, text: str) -> None:
        self.state, self.reached, self._hypervisors = wire.loads(text)

    @functools.cached_property
    def api(self) -> Api:
        return sdk.connect(self.inputs.get("edpm_cloud") or "")

    @property
    def hypervisors(self) -> dict[str, str]:
        """Their names by their IDs, which are those of their resource providers too."""
        if self._hypervisors is None:
            without_nova = self.playbook != state.SCALE_IN and self.api.hosts_of_down_cells()
            self._hypervisors = self._own_provider() if without_nova else self.api.nodes(self.name)
        return self._hypervisors

    @property
    def state_path(self) -> str:
        return str(self.inputs.get("edpm_nova_state_path"))

    def refresh(self) -> None:
        self.state, self.reached = self.call(state.gather, self.playbook, self.state_path), True

    def store(self, **fields: object) -> None:
        """Have the host remember these parts of its job, before the step that needs them."""
        job = dataclasses.replace(self.state.job, **fields)  # type: ignore[arg-type]
        if job != self.state.job and not self.check_mode:
            self.call(state.store, self.playbook, job)
            self.state = dataclasses.replace(self.state, job=job)

    def say(self, line: str) -> None:
        Display().display(f"{self.inputs.host}: {line}")

    def warn(self, line: str) -> None:
        Display().warning(f"{self.inputs.host}: {line}")

    def did(self, line: str) -> None:
        self.done.append(line)
        self.say(line)

    def would(self, *lines: str) -> None:
        for line in lines:
            self.did(f"would {line}")

    def report(self, changes: Iterable[Change]) -> None:
        for summary in dict.fromkeys(change.summary for change in changes if change.changed):
            self.did(f"{'would' if self.check_mode else 'done:'} {summary}")

    def service(self) -> ComputeService | None:
        """The host's compute service, once it is sure that this machine, this name and this cloud belong together."""
        service, own = self.api.service(self.name), self.state.compute_id
        if service is None and own and (owner := self.api.host_of(own)):
            raise OperatorError(
                f"Nova knows this machine as {owner}, not as {self.name}. Correct canonical_hostname or the address."
            )
        if service is None and self.state.nova_runs:
            raise OperatorError(
                f"nova-compute runs here, but Nova has no compute service named {self.name}. Check canonical_hostname, "
                "and that the controller's credentials are for this cloud. If both are right, stop nova-compute."
            )
        if service and own and self.hypervisors and own not in self.hypervisors:
            raise OperatorError(
                f"Nova knows {self.name} by the ID {', '.join(self.hypervisors)}, but this machine's compute_id is "
                f"{own}. Check its address and canonical_hostname, and that the controller's credentials are for this "
                "cloud."
            )
        if service and service.up and self.reached and not (own or self.state.nova_runs):
            raise OperatorError(
                f"Nova hears from {self.name}, but this machine has no nova-compute and no compute_id, so it is "
                "another one. Check its address and canonical_hostname."
            )
        return service

    def _own_provider(self) -> dict[str, str]:
        """While any cell is down, only Placement can tell that this machine is the one of that name."""
        for provider in self.api.providers(uuid=self.state.compute_id) if self.state.compute_id else ():
            if same_host(provider.name.partition(".")[0], self.name.partition(".")[0]):
                return {provider.uuid: provider.name}
        raise OperatorError(
            f"A cell is down, and Placement has no provider named like {self.name} with this machine's compute_id. "
            "Check its address and canonical_hostname, or run again once all cells answer."
        )

    def act(self, instance: Instance, action: str, arguments: Mapping[str, object] | None = None) -> bool:
        """False if no clear answer came, but the instance has changed. Only an unchanged one is asked again."""
        for attempt, pause in enumerate((*PAUSES, 0)):
            try:
                self.api.act(instance.id, action, arguments)
                break
            except ApiError as error:
                if not (error.transient or attempt):
                    raise
                self.pause(pause)
                now = self.api.instance(instance.id)
                if not now or (now.host, now.state, now.task) != (instance.host, instance.state, instance.task):
                    return False
                if not (error.transient and pause):
                    raise
        return True

    def idle(self, instance: str, timeout: int) -> Instance | None:
        """The instance once Nova is doing nothing to it, or None if it was deleted."""
        timer = Timer(self, timeout)
        while (found := self.api.instance(instance)) and found.task:
            timer.wait(f"{found} is {found.task}")
        return found

    def seconds(self, variable: str) -> int:
        return self.inputs.number(variable, 1, _MAX_SECONDS)

    def pause(self, seconds: float = _PAUSE_SECONDS) -> None:
        time.sleep(seconds)
        self.stop_if_orphaned()

    def stop_if_orphaned(self) -> None:
        """Ansible's workers outlive a killed run, and one that went on would work against the next run."""
        if os.getppid() != self._parent:
            raise OperatorError("The run was killed.")


class Timer:
    def __init__(self, node: Node, timeout: int) -> None:
        self._node, self._timeout = node, timeout
        self._began = self._said = time.monotonic()

    def wait(self, state: str) -> None:
        """Pause once, or give up. state is a clause that says what is still so."""
        if (now := time.monotonic()) - self._began >= self._timeout:
            raise TimedOutError(f"After {self._timeout} s, {state}. Run again once that is over.")
        if now - self._said >= _REMINDER_SECONDS:  # A job that prints nothing for long is taken for hung.
            self._node.say(f"waiting: {state}")
            self._said = now
        self._node.pause()


def refuse(obstacles: Iterable[str], heading: str) -> None:
    if lines := [f"- {obstacle}." for obstacle in obstacles]:
        raise OperatorError("\n".join([heading, *lines]))


def may_disable(service: ComputeService) -> bool:
    """Whether no person has disabled the service."""
    return service.enabled or service.auto_disabled or service.disabled_reason == reasons.RESTART
