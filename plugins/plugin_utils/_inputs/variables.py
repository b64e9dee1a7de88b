"""Asks Ansible for a host's variables, so that its precedence, vault and lookups all apply."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString
from ansible.plugins.action import ActionBase
from ansible.template import Templar

from ...module_utils._core import OperatorError
from . import ansible_private, set_filters, sharing, spec
from .ansible_private import Variables
from .reader import Inputs
from .references import PLAY_LISTS, fact_used_by
from .sharing import shared
from .template_errors import explain, undefined_name
from .templates import Sources, interpolated, is_template

# Returns a variable as Ansible resolves it, in plain Python types, or None where it is left at its default.
LookUp = Callable[[str], Any]


class NeedsHost(Exception):
    """A variable uses a fact, so it has no value until the host has been asked."""

    def __init__(self, name: str, fact: str) -> None:
        super().__init__(f"{name} uses {fact}, which is known only during a run")


def look_up_in(templar: Templar, variables: Variables, *, with_facts: bool) -> LookUp:
    """What `Inputs` needs. Without facts, a variable that uses one raises NeedsHost."""
    # Ansible puts a role's own defaults above those of a role that wraps it. Ours give way.
    theirs = {
        name: value
        for defaults in ansible_private.role_defaults()
        for name, value in defaults.items()
        if _is_default(name, variables.get(name)) and not _is_default(name, value)
    }
    return _look_up(ansible_private.caching_templar(templar, set_filters.FILTERS), {**variables, **theirs}, with_facts)


def look_ups(action: ActionBase, hosts: Iterable[str], *, with_facts: bool) -> Iterator[tuple[str, Variables, LookUp]]:
    """Each host with its variables and its look-up, as the action's task would have them there."""
    templar = ansible_private.caching_templar(action._templar, set_filters.FILTERS)
    for host in hosts:
        variables = ansible_private.host_variables(action._task, host)
        # They hold this host alone, and will differ in the run. A variable that uses one must wait for that.
        for listing in PLAY_LISTS:
            variables.pop(listing, None)
            variables.get("vars", {}).pop(listing, None)
        yield host, variables, _look_up(templar, variables, with_facts)


def play_sees(action: ActionBase, name: str) -> bool:
    """Whether a variable reaches the play's keywords, which the inventory's variables do not."""
    return name in action._task.get_variable_manager().extra_vars or name in action._task.get_play().vars


def _look_up(templar: Templar, variables: Variables, with_facts: bool) -> LookUp:
    # Ansible has a role's defaults only within that role.
    available = {**spec.defaults(), **variables}
    sources = Sources(available) if sharing.is_on() else None

    @functools.cache
    def look_up(name: str) -> Any:
        if (raw := variables.get(name)) is None or name == "groups":
            return raw
        literal, value = _without_ansible(name, raw)
        if literal:
            return value
        if (value := interpolated(raw, available)) is not None:
            return plain(value)
        source = sources and sources.of(name)
        return sharing.once((source, with_facts), name, lambda: render(name, raw)) if source else render(name, raw)

    def render(name: str, raw: object) -> Any:
        if not with_facts and (fact := fact_used_by(name, variables)):
            raise NeedsHost(name, fact)
        try:
            templar.available_variables = available
            return plain(templar.template(raw))
        except AnsibleError as error:
            # A fact in a template file shows only now, and so does a setting that only a connection defines.
            if not with_facts and (missing := undefined_name(error)).startswith(("ansible_", *PLAY_LISTS)):
                raise NeedsHost(name, missing) from None
            raise OperatorError(explain(name, variables, error)) from None

    return look_up


def _is_default(name: str, raw: object) -> bool:
    """Whether the value is that of our own defaults/main.yml."""
    found = name in spec.defaults() and ansible_private.location(raw)
    return bool(found and _is_ours(found.path))


@functools.cache
def _is_ours(path: str) -> bool:
    return path.endswith("/defaults/main.yml") and Path(path).resolve().is_relative_to(spec.ROLES_DIR.resolve())


@shared
def _without_ansible(name: str, raw: Any) -> tuple[bool, Any]:
    """Whether the value needs no rendering, and what it then is."""
    if _is_default(name, raw):
        return True, None
    return (True, plain(raw)) if _is_literal(raw) else (False, None)


def _is_literal(raw: Any) -> bool:
    if isinstance(raw, str):
        return not is_template(raw)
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


def inputs_for(templar: Templar, variables: Variables) -> Inputs:
    """For an action plugin that reads variables outside a role's resolver."""
    return Inputs(str(variables["inventory_hostname"]), look_up_in(templar, variables, with_facts=True))
