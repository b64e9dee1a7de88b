"""Runs the playbooks of edpm.compute on the hosts whose inputs have changed."""

from typing import TYPE_CHECKING

from .core.errors import RunnerError
from .core.model import (
    AnsibleOptions,
    Finding,
    HostReport,
    HostStatus,
    Progress,
    Report,
    Request,
    Result,
    Run,
    RunDetails,
)

if TYPE_CHECKING:
    from .api import Runner

__all__ = [
    "AnsibleOptions",
    "Finding",
    "HostReport",
    "HostStatus",
    "Progress",
    "Report",
    "Request",
    "Result",
    "Run",
    "RunDetails",
    "Runner",
    "RunnerError",
]


def __getattr__(name: str) -> object:
    """Runner is loaded at first use, so that the command can catch Ctrl-C while it starts."""
    if name != "Runner":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .api import Runner

    return Runner
