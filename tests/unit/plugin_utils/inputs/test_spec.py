import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec


@pytest.mark.parametrize("name", spec.options())
def test_no_type_error_quotes_a_value_that_may_be_secret(name):
    option = spec.options()[name]
    values = ["sekrit", ["sekrit"], [["sekrit"]], *([{key: ["sekrit"]}] for key in option.get("options", ()))]
    for value in values if "choices" not in str(option) or spec.is_secret(name) else ():
        try:
            spec.convert(name, value)
        except OperatorError as error:
            message = str(error)
        else:
            continue
        assert name in message
        assert "sekrit" not in message
