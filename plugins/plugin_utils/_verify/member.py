"""One host of a verification, as its own task hands it to the tasks that look at all hosts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ...module_utils._core import Finding, Identifier, wire
from ...module_utils._nova.interface import ExpectedService

T = TypeVar("T")


@dataclass(frozen=True)
class Member:
    """traits has each role that was to be checked, with None for one that has no traits or could not be checked."""

    findings: Sequence[Finding] = ()
    ignored: Sequence[str] = ()
    name: str = ""
    group: str = "default"
    peers: int = 0
    uuid: str | None = None
    identifiers: Sequence[Identifier] = ()
    traits: dict[str, object] = field(default_factory=dict)
    cloud: str = ""
    service: ExpectedService | None = None
    # It is drained and cannot be reached, so nothing was checked.
    passed_over: bool = False

    def dumps(self) -> str:
        return wire.dumps(vars(self))

    @classmethod
    def loads(cls, text: str) -> Member:
        return cls(**wire.loads(text))

    def traits_of(self, kind: type[T]) -> T | None:
        return next((traits for traits in self.traits.values() if isinstance(traits, kind)), None)
