"""What the actions of reboot and scale_in share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._core.errors import OperatorError
from .._inputs.variables import inputs_for, plain
from .job import Visit


class UnreachableError(OperatorError):
    """The host gave no connection."""


class VisitAction(ActionBase):
    """Runs one step on one host. The result's `found` is what the host last said, for the next step."""

    JOB: ClassVar[str]
    STEPS: ClassVar[Mapping[str, Callable[[Visit], Mapping[str, Any] | None]]]
    _VALID_ARGS = frozenset(("step", "found"))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._variables = variables = task_vars or {}
        host, step = variables["inventory_hostname"], self._task.args["step"]
        visit = None
        try:
            if step not in self.STEPS:
                return {"changed": False, **self.for_all(step, variables)}
            visit = Visit(
                inputs_for(self._templar, variables),
                self._on_host,
                lambda line: Display().display(f"{host}: {line}"),
                plain(self._task.args.get("found") or {}),
                check_mode=self._task.check_mode,
            )
            result = {**(self.STEPS[step](visit) or {}), "found": visit.facts}
        except OperatorError as error:
            result = {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        for warning in visit.warnings if visit else ():
            Display().warning(f"{host}: {warning}")
        done = visit.done if visit else []
        for line in done if self._task.check_mode else ():
            Display().display(f"{host}: would {line}")
        return {"changed": bool(done), "done": done, **result}

    def for_all(self, step: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        """A step that concerns the whole run."""
        raise NotImplementedError

    def _on_host(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = self._execute_module(
                "edpm.compute.internal_maintenance", {"job": self.JOB, **arguments}, task_vars=self._variables
            )
        except AnsibleConnectionFailure as error:
            raise UnreachableError(f"The host cannot be reached: {' '.join(str(error).split()).rstrip('.')}.") from None
        if answer.get("failed"):
            raise OperatorError(f"{answer.get('msg')} {answer.get('module_stderr', '')}".strip())
        return dict(plain(answer))
