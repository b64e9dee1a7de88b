"""Finds a role's component by its name, so that no file has to list the roles."""

import importlib
from collections.abc import Mapping
from typing import Any

from .._core import Component, Host, Wanted


def class_of(role: str) -> type[Component[Any]]:
    module = importlib.import_module(f"..{role.removeprefix('edpm')}.component", __package__)
    (found,) = (kind for kind in Component.__subclasses__() if kind.__module__ == module.__name__)
    return found


def for_all(host: Host, wanted: Mapping[str, Wanted]) -> dict[str, Component[Wanted]]:
    return {role: class_of(role)(host, each) for role, each in wanted.items()}
