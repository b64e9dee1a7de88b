import json

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.change import Change
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._system.files import File


def test_a_value_arrives_with_its_types():
    value = {1: (File("/a", "é{{ x }}\n", notify=("b",)),), "dict": [frozenset("ab"), None, 1.5, True, {}]}
    assert wire.loads(wire.dumps(value)) == value


def test_a_change_arrives_without_its_work():
    change = wire.loads(wire.dumps(Change("restart a", lambda: 1 / 0, restarts=("a",))))
    assert (change.restarts, change.apply()) == (("a",), None)


@pytest.mark.parametrize("name", ["._core.atomic:write", "._core.host:Host", "._core.host:Path"])
def test_a_hosts_answer_can_build_nothing_but_our_dataclasses(name):
    with pytest.raises(OperatorError, match="not a dataclass of this collection"):
        wire.loads(json.dumps({name: []}))
