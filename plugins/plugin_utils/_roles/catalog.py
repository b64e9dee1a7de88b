"""Finds the roles that deploy something: each has a meta/edpm.yml, and a resolver in a package named after it."""

import functools
import importlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar, cast

from ...module_utils._core import UNCHANGED, OperatorError, Wanted
from ...module_utils._run.deploy import Survey, Task
from ...module_utils._system import packages
from ...module_utils._system.facts import System
from .._inputs.reader import Inputs, SourceFile
from .._inputs.spec import ROLES_DIR, load_yaml

# The one role that works on the control plane, and so has no component.
CELLS = "edpm_nova_cells"
_OPTIONAL = "edpm_optional_roles"

Facts = TypeVar("Facts")
Platform = TypeVar("Platform")


@dataclass(frozen=True)
class Target(Generic[Facts, Platform]):
    """A host as one role sees it: what its component's survey found, and its vars/ for that distribution."""

    system: System
    facts: Facts
    platform: Platform


@dataclass(frozen=True)
class Trust:
    """The CA of a host's certificate, and those whose certificates the host accepts."""

    own: Hashable
    accepted: frozenset[Hashable]


def strangers(hosts: Mapping[str, Trust]) -> list[str]:
    """The hosts that refuse the commonest kind of host, or that it refuses."""
    ((usual, _count),) = Counter(hosts.values()).most_common(1)
    return [name for name, each in hosts.items() if not (each.own in usual.accepted and usual.own in each.accepted)]


class Resolver(Protocol):
    """The module _roles/<name>/resolver.py of the role edpm_<name>. Its functions are pure, and raise OperatorError.

    It may also have `summary(settings)`, whose lines a run shows once however many hosts share them, and
    `uses(settings, file)`, which is false for a file that was read but must not go to an execution node. Its
    `trust(settings)` gives a host's Trust, if that is known.
    """

    def resolve(self, inputs: Inputs) -> Any:
        """Read and validate all the role's inputs, knowing nothing of the host. Returns the role's settings."""

    def packages(self, settings: Any, target: Target[Any, Any]) -> Sequence[str]:
        """The packages that the host needs."""

    def render(self, settings: Any, target: Target[Any, Any]) -> Wanted:
        """What the host should have. Its packages may still be missing."""


@dataclass(frozen=True)
class Role:
    name: str
    order: int
    playbook: str
    optional: bool = False
    depends_on: Sequence[str] = ()
    # Those of them whose first run may come after this role's, with no need for a rerun.
    prepares_for: Sequence[str] = ()
    # The roles that depend on this one, and do not name it.
    needed_by: Sequence[str] = ()
    # The variables whose values no two hosts should share.
    unique: Sequence[str] = ()
    # It works on the control plane, so edpm-runner never sends it to an execution node.
    control_plane: bool = False

    @functools.cached_property
    def resolver(self) -> Resolver:
        return cast(Resolver, importlib.import_module(f".{self.name.removeprefix('edpm_')}.resolver", __package__))

    def summary(self, settings: object) -> list[str]:
        return list(getattr(self.resolver, "summary", lambda _settings: ())(settings))

    def uses(self, settings: object, file: SourceFile) -> bool:
        return bool(getattr(self.resolver, "uses", lambda _settings, _file: True)(settings, file))

    def trust(self, settings: object) -> Trust | None:
        return cast(Trust | None, getattr(self.resolver, "trust", lambda _settings: None)(settings))

    def render(self, settings: object, survey: Survey) -> Task:
        """vars/<family>.yml holds the role's data, and vars/<distribution>.yml may replace some of its keys."""
        platform: dict[str, object] = {}
        for name in dict.fromkeys((survey.system.family, survey.system.distribution.capitalize())):
            if (path := ROLES_DIR / self.name / "vars" / f"{name}.yml").exists():
                platform.update(load_yaml(path)[f"{self.name}_platform"])
        target = Target(survey.system, survey.roles[self.name], platform)
        needed = list(self.resolver.packages(settings, target))
        missing = packages.missing(needed, survey.system)
        if missing and survey.system.bootc:
            raise OperatorError(f"This bootc host lacks {', '.join(missing)}. Add them to its image.{UNCHANGED}")
        return Task(self.resolver.render(settings, target), missing, self.depends_on, needed)


@functools.cache
def roles() -> dict[str, Role]:
    """In the order in which they run."""
    found = [Role(path.parents[1].name, **load_yaml(path)) for path in ROLES_DIR.glob("*/meta/edpm.yml")]
    found.sort(key=lambda role: (role.order, role.name))
    needs = {role.name: [other.name for other in found if role.name in other.needed_by] for role in found}
    return {role.name: replace(role, depends_on=[*role.depends_on, *needs[role.name]]) for role in found}


def with_components() -> list[str]:
    """The roles that work on a compute host, in order."""
    return [name for name in roles() if name != CELLS]


def of_playbook(names: Sequence[str]) -> list[str]:
    """In order. The playbook deploy names none, and has them all."""
    return [name for name in roles() if name in names or not names]


def of_host(names: Sequence[str], inputs: Inputs) -> list[str]:
    """Those of a playbook's roles that a host gets. An optional role's own playbook needs no switch."""
    optional = {name.removeprefix("edpm_"): name for name, role in roles().items() if role.optional}
    chosen = inputs.get(_OPTIONAL)
    if unknown := [name for name in chosen if name.removeprefix("edpm_") not in optional]:
        raise OperatorError(f"{_OPTIONAL} names {unknown[0]}. The optional roles are: {', '.join(optional) or 'none'}.")
    off = set(optional.values()) - {optional[name.removeprefix("edpm_")] for name in chosen}
    return [name for name in names if name not in off or len(names) == 1]
