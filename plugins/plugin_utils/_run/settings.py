"""Resolves a role for one host during a run, and tells edpm-runner which inputs that took."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ansible.template import Templar
from ansible.utils.display import Display

from ...module_utils._run.deploy import Task
from .._inputs import typos
from .._inputs.fingerprint import fingerprint
from .._inputs.reader import Inputs
from .._inputs.variables import look_up_in
from .._roles import catalog
from . import surveys
from .exchange import Exchange
from .machine import place


class Resolved:
    def __init__(self, templar: Templar, variables: Mapping[str, Any], role: str, *, with_facts: bool = True) -> None:
        self.role, self._variables = catalog.roles()[role], variables
        self._look_up = look_up_in(templar, variables, with_facts=with_facts)
        self.inputs = Inputs(str(variables["inventory_hostname"]), self._look_up)
        self.settings = self.role.resolver.resolve(self.inputs)

    def render(self) -> Task:
        return self.role.render(self.settings, surveys.latest(self.inputs.host))

    def note(self, event: Literal["reading", "applying"], *, check_mode: bool) -> None:
        """After "applying", the role's record is valid only if the host completes the run."""
        if not check_mode and (exchange := Exchange.find()):
            exchange.roles_due(self.inputs.host)
            exchange.note(
                {
                    "event": event,
                    "host": self.inputs.host,
                    "role": self.role.name,
                    "place": place(exchange.key, self._look_up),
                    "digests": fingerprint(exchange.key, self.role.name, self.inputs.read, self._look_up),
                    "whole": runs_all_tasks(self._variables),
                }
            )


def in_rollout(variables: Mapping[str, Any]) -> bool:
    """Whether this is one of the deploying playbooks, which check the inputs of all hosts first."""
    return "edpm_common_playbook_roles" in variables


def warn(variables: Mapping[str, Any], warnings: Iterable[str] = ()) -> None:
    """Show these, and the mistyped variables. A rollout has done so already."""
    if not in_rollout(variables):
        for warning in (*typos.warnings(variables), *warnings):
            Display().warning(warning)


def show_summary(text: str, role: str = "") -> None:
    """edpm-runner hides Ansible's output, and shows each of these once in its report: a role's only if it is due."""
    if exchange := Exchange.find():
        exchange.note({"event": "summary", "text": text, "role": role})
    else:
        Display().display(text)


def note_status(host: str, **fields: object) -> None:
    """For `edpm-runner status`, whose HostStatus has these fields."""
    if exchange := Exchange.find():
        exchange.note({"event": "status", "host": host, "whole": True, "fields": fields})


def note_progress(host: str, step: str, variables: Mapping[str, Any]) -> None:
    if exchange := Exchange.find():
        if step == "complete" and surveys.exists(host):
            note_status(host, **vars(surveys.latest(host).status))
        exchange.note({"event": step, "host": host, "whole": runs_all_tasks(variables)})


def runs_all_tasks(variables: Mapping[str, Any]) -> bool:
    """Tags may come from ansible.cfg too, so only Ansible can tell."""
    return list(variables["ansible_run_tags"]) == ["all"] and not variables["ansible_skip_tags"]
