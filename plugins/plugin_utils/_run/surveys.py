"""Keeps each host's latest survey for the tasks that follow. Ansible would copy a registered one for every task."""

import hashlib
from pathlib import Path
from typing import cast

from ansible import constants as C

from ...module_utils._core import wire
from ...module_utils._run.deploy import Survey


def store(host: str, survey: Survey) -> Survey:
    _path(host).write_text(wire.dumps(survey))
    return survey


def latest(host: str) -> Survey:
    return cast(Survey, wire.loads(_path(host).read_text()))


def exists(host: str) -> bool:
    return _path(host).exists()


def _path(host: str) -> Path:
    """Ansible makes that directory for one run, and removes it."""
    return Path(C.DEFAULT_LOCAL_TMP, f"edpm-survey-{hashlib.sha256(host.encode()).hexdigest()}")
