"""Ansible imports an action plugin before it forks a worker for each host, so what is loaded then is loaded once."""

import os

from ansible.plugins.loader import filter_loader, test_loader

from .._inputs import role_code, spec
from .._roles import catalog
from .exchange import VARIABLE


def for_workers() -> None:
    spec.defaults()
    for name, role in catalog.roles().items():
        role.resolver  # noqa: B018
        for path in (spec.ROLES_DIR / name / "vars").glob("*.yml"):
            spec.load_yaml(path)
        if VARIABLE in os.environ:
            role_code.when_loaded(name)
    # Those of our plays' `environment`, which each task renders.
    for name in ("dict2items", "items2dict", "rejectattr"):
        filter_loader.get(name)
    test_loader.get("search")
