"""The runner's imports point one way, and it knows neither a role nor Ansible's insides."""

import re

import pytest

from tests.support.runner import CHECKOUT, ROLES
from tests.unit.test_imports import imported

SOURCE = CHECKOUT / "src"
FILES = sorted(path for path in SOURCE.rglob("*.py") if path != SOURCE / "edpm_runner/__init__.py")
HEIGHT = {"core": 0, "state": 1, "execution": 1, "mesh": 2, "run": 3, "api": 4, "cli": 5}


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(SOURCE)))
def test_a_file_imports_downwards_and_names_no_role(path):
    parts, text = path.relative_to(SOURCE).with_suffix("").parts, path.read_text()
    names = [name.split(".") for name in imported(text, ".".join(parts[:-1]))]
    others = {name[1] for name in names if name[0] == "edpm_runner"} - {parts[1]}
    assert [other for other in others if HEIGHT[other] >= HEIGHT[parts[1]]] == []
    assert [name for name in names if name[0] in ("ansible", "ansible_collections")] == []
    assert re.findall("|".join(ROLES), text) == []
