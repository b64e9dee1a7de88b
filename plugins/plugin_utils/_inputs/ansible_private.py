"""All that the collection uses of Ansible beyond its documented interfaces.

A release of ansible-core is admitted only once test_ansible_private.py has passed on it.
"""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ansible._internal._datatag._tags import Origin
from ansible._internal._task import TaskContext
from ansible.parsing.vault import VaultLib, VaultSecretsContext
from ansible.playbook.task import Task
from ansible.template import Templar

from ...module_utils._core import OperatorError

Variables = Mapping[str, Any]

_MAX_COMPILED = 4096
# A filter, a test, a call or a statement may read a variable that the template does not name.
_MAY_READ_ANY = re.compile(r"[|(]|\bis\b|\{%|^#jinja2")


class Location(NamedTuple):
    path: str
    line: int | None


def location(value: object) -> Location | None:
    """The file in which a value was written. A boolean never has one."""
    origin = Origin.get_tag(value)
    return Location(origin.path, origin.line_num) if origin and origin.path else None


def decrypt(ciphertext: str) -> bytes:
    """With the run's vault passwords. Raises AnsibleError."""
    context = VaultSecretsContext.current(optional=True)
    return bytes(VaultLib(context.secrets if context else []).decrypt(ciphertext))


def host_variables(task: Task, name: str) -> dict[str, Any]:
    """As the task would have them on that host, if the play had no other."""
    manager = task.get_variable_manager()
    if not hasattr(manager, "_inventory"):
        raise OperatorError("This edpm.compute cannot read the inventory of this ansible-core. Upgrade the collection.")
    host = manager._inventory.get_host(name)
    # Left to itself, get_vars lists the play's hosts anew for each host, which grows with the square.
    variables = manager.get_vars(play=task.get_play(), host=host, task=task, _hosts=[name], _hosts_all=[name])
    # Ansible gives a task this one even where the inventory does not.
    return {"ansible_host": host.address, **variables}


def role_defaults() -> list[Variables]:
    """Those of each role that the running task sees, from the lowest precedence up."""
    if not (context := TaskContext.current(optional=True)):
        return []
    roles = [*(role for role in context.task.get_play().roles if role.public), *(context.task.get_dep_chain() or ())]
    return [role.get_default_vars() for role in roles]


def caching_templar(original: Templar, filters: Mapping[str, Callable[..., object]]) -> Templar:
    """A copy with these filters that compiles each template once. Ansible's own does so at each use."""
    templar = original.copy_with_new_env()
    engine = templar._engine
    environment, compile_template = engine.environment, engine._compile_template
    environment.filters.update(filters)
    # Jinja would keep the values that an imported file has set, and those may be one host's.
    environment.cache = None

    @functools.lru_cache(maxsize=_MAX_COMPILED)
    def compile_once(text: str, options: object) -> Any:
        render, words = compile_template(text, options), set(re.findall(r"\w+", text))
        if _MAY_READ_ANY.search(text):
            return render
        # Ansible wraps each variable that it is handed, which takes longer than the rendering.
        return lambda variables: render({word: variables[word] for word in words if word in variables})

    class Engine(type(engine)):  # type: ignore[misc]
        def _compile_template(self, template: str, options: object) -> Any:
            # A lookup gets a copy of the engine, and may change that one's environment.
            return (compile_once if self is engine else super()._compile_template)(template, options)

    engine.__class__ = Engine
    return templar
