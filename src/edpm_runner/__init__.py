"""Runs the playbooks of edpm.compute on the hosts whose inputs have changed."""

from .api import Runner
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
