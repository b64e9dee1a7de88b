"""Calls a function of module_utils on a host, with its types. module_utils/_run/entry.py is the other side."""

import base64
import io
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._core import Host, OperatorError, wire
from ...module_utils._run.entry import Call
from .._inputs.variables import inputs_for, plain

P = ParamSpec("P")
R = TypeVar("R")


def _archive() -> str:
    source, content = Path(__file__).parents[2] / "module_utils", io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(source.rglob("*.py")):
            archive.writestr(str(path.relative_to(source)), path.read_bytes())
    return base64.b64encode(content.getvalue()).decode()


# Ansible imports an action plugin before it forks, so this is done once for all hosts.
_CODE = _archive()


class Action(ActionBase):
    """An action plugin that may work on its host, and whose OperatorError fails its task."""

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        """Returns the task's result."""
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.host = str(self.variables.get("inventory_hostname"))
        try:
            return {"changed": False, **self.perform(plain(self._task.args))}
        except OperatorError as error:
            return {"failed": True, "changed": error.changed, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def call(self, function: Callable[Concatenate[Host, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """One round trip."""
        # A play's `environment` shows in ps, so our plays leave out of it what holds a login, as a proxy's URL may.
        given = inputs_for(self._templar, self.variables).get("edpm_playbook_environment")
        call = Call(wire.name_of(function), args, kwargs, {name: str(value) for name, value in given.items()})
        request = {"code": _CODE, "call": wire.dumps(call)}
        result = self._execute_module("edpm.compute.internal_host", request, task_vars=self.variables)
        if "reply" not in result:
            last_words = str(result.get("module_stderr") or result.get("module_stdout") or "").strip().splitlines()[-1:]
            raise OperatorError(f"Python failed on the host: {last_words[0]}" if last_words else str(result.get("msg")))
        reply = wire.loads(result["reply"])
        for warning in reply.warnings:
            Display().warning(warning)
        if reply.error:
            raise OperatorError(reply.error, changed=reply.changed)
        return cast(R, reply.value)
