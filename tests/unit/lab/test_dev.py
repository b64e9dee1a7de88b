import sys

import pytest

from tests import dev


def program(word, status):
    return [sys.executable, "-c", f"import sys; print({word!r}.upper()); sys.exit({status})"]


@pytest.mark.parametrize(("first", "second", "status"), [(0, 0, 0), (1, 0, 1), (0, 5, 1), (2, 1, 1)])
def test_a_failure_on_either_side_fails_the_run_and_both_are_shown(capfd, first, second, status):
    assert dev.side_by_side(program("one", first), program("two", second)) == status
    assert [line for line in capfd.readouterr().out.splitlines() if line.isupper()] == ["ONE", "TWO"]
