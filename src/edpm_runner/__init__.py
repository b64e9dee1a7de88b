"""Runs the playbooks of edpm.compute on the hosts whose inputs have changed."""

from .api import RunDetails, Runner
from .errors import RunnerError
from .history import HostStatus, Run
from .model import AnsibleOptions, Finding, HostReport, Progress, Report, Request, Result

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
