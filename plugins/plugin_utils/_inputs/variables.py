"""Asks Ansible for a host's variables, so that its precedence, vault and lookups all apply."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString

from ...module_utils._core.errors import OperatorError
from . import templars as _templars
from .fact_use import PLAY_LISTS, fact_used_by
from .reader import Inputs
from .sharing import shared
from .template_errors import explain, undefined_name

LookUp = Callable[[str], Any]


class NeedsHost(Exception):
    """A variable uses a fact, so it has no value until the host has been asked."""

    def __init__(self, name: str, fact: str) -> None:
        super().__init__(f"{name} uses {fact}, which is known only during a run")


def look_up_in(templar: Any, variables: Mapping[str, Any], *, with_facts: bool) -> LookUp:
    """What `Inputs` needs. Without facts, a variable that uses one raises NeedsHost."""
    return _look_up(templar.copy_with_new_env(available_variables=variables), variables, with_facts)


def look_ups(action: Any, hosts: Iterable[str], *, with_facts: bool) -> Iterator[tuple[str, dict[str, Any], LookUp]]:
    """Each host with its variables and its look-up, as the action's task would have them there."""
    task, templar_for = action._task, _templars.maker(action._templar)
    manager, play = task.get_variable_manager(), task.get_play()
    if not hasattr(manager, "_inventory"):
        raise OperatorError("This edpm.compute cannot read the inventory of this ansible-core. Upgrade the collection.")
    for name in hosts:
        host = manager._inventory.get_host(name)
        variables = manager.get_vars(play=play, host=host, task=task, **_alone(type(manager), name))
        # They hold this host alone, and will differ in the run. A variable that uses one must wait for that.
        for listing in PLAY_LISTS:
            variables.pop(listing, None)
            variables.get("vars", {}).pop(listing, None)
        # Ansible gives a task this one even where the inventory does not.
        variables.setdefault("ansible_host", host.address)
        yield name, variables, _look_up(templar_for(variables), variables, with_facts)


def play_sees(action: Any, name: str) -> bool:
    """Whether a variable reaches the play's keywords, which the inventory's variables do not."""
    return name in action._task.get_variable_manager().extra_vars or name in action._task.get_play().vars


def _alone(manager: Any, name: str) -> dict[str, list[str]]:
    """Left to itself, get_vars lists the play's hosts anew for each host, which grows with the square."""
    return {private: [name] for private in ("_hosts", "_hosts_all") if private in _parameters(manager.get_vars)}


@functools.cache
def _parameters(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def _look_up(engine: Any, variables: Mapping[str, Any], with_facts: bool) -> LookUp:
    @functools.cache
    def look_up(name: str) -> Any:
        raw = variables.get(name)
        if name == "groups" or raw is None:
            return raw
        if (value := _literal(name, raw)) is not None:
            return value
        if not with_facts and (fact := fact_used_by(name, variables)):
            raise NeedsHost(name, fact)
        try:
            return plain(engine.template(raw))
        except AnsibleError as error:
            # A fact in a template file shows only now, and so does a setting that only a connection defines.
            missing = undefined_name(error)
            if not with_facts and missing and missing.startswith(("ansible_", *PLAY_LISTS)):
                raise NeedsHost(name, missing) from None
            raise OperatorError(explain(name, raw, error)) from None

    return look_up


@shared
def _literal(name: str, raw: Any) -> Any:
    """None if Ansible has to resolve the value."""
    return plain(raw) if _is_literal(raw) else None


def _is_literal(raw: Any) -> bool:
    if isinstance(raw, str):
        return "{" not in raw and "#jinja2" not in raw
    if isinstance(raw, dict):
        return all(map(_is_literal, (*raw, *raw.values())))
    if isinstance(raw, list):
        return all(map(_is_literal, raw))
    return raw is None or isinstance(raw, (int, float))


def plain(value: Any) -> Any:
    """Drop Ansible's tags, so that the result is never taken for a template again."""
    if isinstance(value, (str, EncryptedString)):
        return "".join((str(value), ""))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value)
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def inputs_for(templar: Any, variables: Mapping[str, Any]) -> Inputs:
    """For an action plugin that reads variables outside a role's resolver."""
    return Inputs(str(variables["inventory_hostname"]), look_up_in(templar, variables, with_facts=True))
