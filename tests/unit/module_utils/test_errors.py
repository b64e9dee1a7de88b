import errno
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError, following, reported_by


@pytest.mark.parametrize(("code", "advice"), [(errno.EACCES, "become: true"), (errno.ENOSPC, "Mend that")])
def test_an_error_of_the_system_ends_the_module_with_its_cause(code, advice):
    result = {}
    with reported_by(SimpleNamespace(fail_json=result.update)):
        raise OSError(code, "The cause", "/a/file")
    assert "The cause: '/a/file'" in result["msg"]
    assert advice in result["msg"]


@pytest.mark.parametrize(
    ("earlier", "own", "expected"),
    [
        ([], False, ("No. Nothing was changed.", False)),
        ([], True, ("No. Nothing was changed.", True)),
        (["a step"], False, ("No.", True)),
    ],
)
def test_a_failure_halfway_tells_of_the_changes_before_it(earlier, own, expected):
    with pytest.raises(OperatorError) as caught, following(lambda: earlier):
        raise OperatorError("No. Nothing was changed.", changed=own)
    assert (str(caught.value), caught.value.changed) == expected
