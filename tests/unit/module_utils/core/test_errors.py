import errno

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError, following


@pytest.mark.parametrize(("code", "advice"), [(errno.EACCES, "become: true"), (errno.ENOSPC, "Fix that")])
def test_an_error_of_the_system_is_given_with_its_cause(code, advice):
    with pytest.raises(OperatorError, match=f"The cause: '/a/file'.*{advice}"), following():
        raise OSError(code, "The cause", "/a/file")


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
