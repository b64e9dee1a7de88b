"""What each role's resolver offers, and how to find it."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

from .._inputs.reader import Inputs
from .._inputs.spec import ROLES_DIR, load_yaml, options


@dataclass(frozen=True)
class Host:
    """What the survey found, and the role's data for that distribution."""

    facts: Mapping[str, Any]
    platform: Mapping[str, Any]


class Resolver(Protocol):
    """The module _roles/<role>.py. Its functions are pure, and raise OperatorError."""

    def resolve(self, inputs: Inputs) -> Any:
        """Read and judge all the role's inputs, knowing nothing of the host. Returns the role's settings."""

    def question(self, settings: Any) -> dict[str, Any] | None:
        """What the role's gatherer should look at on the host; never a secret. None if it has no gatherer."""

    def packages(self, settings: Any, host: Host) -> list[str]:
        """The packages that the host needs."""

    def render(self, settings: Any, host: Host) -> dict[str, Any]:
        """The arguments of the role's tasks."""


def resolver(role: str) -> Resolver:
    return cast(Resolver, importlib.import_module(f"{__package__}.{role.removeprefix('edpm_')}.resolver"))


def preload() -> None:
    """Ansible imports an action plugin before it forks. What is loaded then is not loaded anew for each host."""
    options()
    for path in Path(__file__).parent.glob("*/resolver.py"):
        resolver(path.parent.name)


def host_for(role: str, facts: Mapping[str, Any]) -> Host:
    """vars/<family>.yml holds the role's data, and vars/<distribution>.yml may replace some of its keys."""
    platform: dict[str, Any] = {}
    for name in dict.fromkeys((facts["family"], facts["distribution"].capitalize())):
        if (path := ROLES_DIR / role / "vars" / f"{name}.yml").exists():
            platform.update(load_yaml(path)[f"{role}_platform"])
    return Host(facts, platform)
