"""What a host should have of edpm_host."""

from __future__ import annotations

from dataclasses import dataclass

from .._core import Wanted
from .._system.files import File
from .kernel import Pool

UNITS_REFRESH = "host-systemd"


@dataclass(frozen=True)
class Tuning(Wanted):
    modules: list[str]
    pools: dict[Pool, int]
    governor: str | None
    files: list[File]  # They apply the same at each boot.
    warnings: list[str]
