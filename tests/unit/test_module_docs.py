"""ansible-doc shows nothing of a module whose documentation is not valid YAML."""

import ast

import pytest
import yaml

from tests.lab.settings import CHECKOUT


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("plugins/modules/*.py")), ids=lambda path: path.stem)
def test_a_modules_documentation_parses(path):
    assignments = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign)]
    texts = {node.targets[0].id: node.value.value for node in assignments if isinstance(node.value, ast.Constant)}
    documentation = yaml.safe_load(texts["DOCUMENTATION"])
    assert documentation["module"] == path.stem
    assert yaml.safe_load(texts["EXAMPLES"]) or path.stem.startswith("internal_")
    # A comma inside braces cuts a description short, and leaves the rest as a key with no value.
    for fields in (
        *documentation.get("options", {}).values(),
        *(yaml.safe_load(texts.get("RETURN", "")) or {}).values(),
    ):
        assert fields["description"]
        assert not [key for key in fields if " " in key]
