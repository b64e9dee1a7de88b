"""One host under maintenance, as the controller sees it: the host's own account, the control plane, and the clock."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._core.errors import OperatorError
from ...module_utils._openstack.states import Service
from .._inputs import identity as _identity
from .._inputs.reader import Inputs
from .._openstack.compute import ComputeApi

_PAUSE_SECONDS = 3
_REMINDER_SECONDS = 60
# Ansible adds a timeout to a date, and would overflow only once the host is going down.
_MAX_SECONDS = 365 * 24 * 3600


class Visit:
    """on_host runs internal_maintenance there. facts are its latest answer, and are empty for a dead host."""

    def __init__(
        self,
        inputs: Inputs,
        on_host: Callable[[dict[str, Any]], dict[str, Any]],
        say: Callable[[str], None],
        facts: Mapping[str, Any],
        *,
        check_mode: bool,
    ) -> None:
        self.inputs, self.say, self.facts, self.check_mode = inputs, say, dict(facts), check_mode
        self.name = _identity.host_name(inputs)
        self.done: list[str] = []
        self.warnings: list[str] = []
        self._on_host, self._parent = on_host, os.getppid()

    @functools.cached_property
    def api(self) -> ComputeApi:
        return ComputeApi(self.inputs.get("edpm_cloud") or "")

    @functools.cached_property
    def nodes(self) -> dict[str, str]:
        """Nova lists only the whole cloud's hypervisors, so the answer goes along to the next step."""
        nodes: dict[str, str] = self.facts["nodes"] if "nodes" in self.facts else self.api.nodes(self.name)
        if self.facts:
            self.facts["nodes"] = nodes
        return nodes

    @property
    def job(self) -> dict[str, Any]:
        """What the host remembers of a run that has not finished with it."""
        return dict(self.facts.get("job", {}))

    @property
    def domains(self) -> dict[str, tuple[str, bool]]:
        return {item["uuid"]: (item["name"], item["running"]) for item in self.facts.get("domains", ())}

    def ask(self, step: str, **arguments: Any) -> dict[str, Any]:
        answer = self._on_host({"step": step, "state_path": self.inputs.get("edpm_nova_state_path"), **arguments})
        self.facts.update(answer.get("found", {}))
        for line in answer.get("done", ()):
            self.did(line)
        return answer

    def look(self) -> None:
        self.ask("look")

    def note(self, **fields: Any) -> None:
        """Have the host store these before the step that needs them."""
        if not self.check_mode and {**self.job, **fields} != self.job:
            self.ask("note", record={**self.job, **fields})

    def did(self, line: str) -> None:
        self.done.append(line)
        if not self.check_mode:
            self.say(line)

    def service(self) -> Service | None:
        """The host's compute service, once it is sure that this machine, this name and this cloud belong together."""
        service, own = self.api.service(self.name), self.facts.get("compute_id")
        if service is None and own and (owner := self.api.host_of(own)):
            raise OperatorError(
                f"Nova knows this machine as {owner}, not as {self.name}. Correct canonical_hostname or the address."
            )
        if service is None and self.facts.get("nova_runs"):
            raise OperatorError(
                f"nova-compute runs here, but Nova has no compute service named {self.name}. Check canonical_hostname, "
                "and that the controller's credentials are for this cloud. If both are right, stop nova-compute."
            )
        if service and own and self.nodes and own not in self.nodes:
            raise OperatorError(
                f"Nova knows {self.name} by the ID {', '.join(self.nodes)}, but this machine's compute_id is {own}. "
                "Check its address and canonical_hostname, and that the controller's credentials are for this cloud."
            )
        if service and service["state"] == "up" and self.facts and not (own or self.facts["nova_runs"]):
            raise OperatorError(
                f"Nova hears from {self.name}, but this machine has no nova-compute and no compute_id, so it is "
                "another one. Check its address and canonical_hostname."
            )
        return service

    def seconds(self, variable: str) -> int:
        return self.inputs.number(variable, 1, _MAX_SECONDS)

    def patience(self, timeout: int) -> Patience:
        return Patience(self, timeout)

    def pause(self, seconds: float = _PAUSE_SECONDS) -> None:
        time.sleep(seconds)
        self.stop_if_orphaned()

    def stop_if_orphaned(self) -> None:
        """Ansible's workers outlive a killed run, and one that went on would work against the next run."""
        if os.getppid() != self._parent:
            raise OperatorError("The run was killed.")


class Patience:
    def __init__(self, visit: Visit, timeout: int) -> None:
        self._visit, self._timeout = visit, timeout
        self._began = self._said = time.monotonic()

    def wait(self, state: str) -> None:
        """Pause once, or give up. state is a clause that says what is still so."""
        if (now := time.monotonic()) - self._began >= self._timeout:
            raise OperatorError(f"After {self._timeout} s, {state}. Nothing was aborted. Run again once that is over.")
        if now - self._said >= _REMINDER_SECONDS:  # A job that prints nothing for long is taken for hung.
            self._visit.say(f"waiting: {state}")
            self._said = now
        self._visit.pause()
