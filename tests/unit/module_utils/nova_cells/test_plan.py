import contextlib
from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells.plan import CELL0, Cell, describe, parse, plan
from hypothesis import given, settings
from hypothesis import strategies as st


def uuid(number):
    return f"{number:08}-aaaa-0000-0000-000000000000"


def asked(number, **more):
    urls = {"transport_url": f"rabbit://u:p@mq/{number}", "database_connection": f"mysql://u:p@db/{number}"}
    return {"name": f"cell{number}", **urls, **more}


ZERO = Cell("cell0", CELL0, "none:///", "mysql://u:p@db/0")
ONE, TWO = (Cell(uuid=uuid(number), **asked(number)) for number in (1, 2))


def steps(items, found=(ZERO, ONE, TWO), purge=False):
    return [(step.before, step.after) for step in plan(found, parse(items, "cells"), purge=purge)]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([asked(1), {"name": "cell0"}, {"name": "gone", "state": "absent"}], []),
        ([{key: f" {value}\r\n" for key, value in asked(1).items()}], []),
        ([{"uuid": uuid(1).upper(), "name": "first"}], [(ONE, replace(ONE, name="first"))]),
        ([{"name": "cell2", "disabled": True}], [(TWO, replace(TWO, disabled=True))]),
        ([asked(3), asked(1, state="absent")], [(ONE, None), (None, Cell(uuid="", **asked(3)))]),
        ([asked(1), {"uuid": uuid(1), "state": "absent"}], [(ONE, None), (None, replace(ONE, uuid=""))]),
    ],
)
def test_steps(items, expected):
    assert steps(items) == expected


def test_purge_spares_cell0():
    assert steps([{"name": "cell1"}], purge=True) == [(TWO, None)]


def test_purge_spares_what_it_is_told_to_keep():
    assert plan([ONE, TWO], [], purge=True, keep=["cell1", uuid(2), "cell3"]) == []


@pytest.mark.parametrize("spell", [str.upper, " {}\n".format, lambda text: text.replace("-", "")])
def test_purge_spares_a_uuid_in_any_spelling(spell):
    cell = replace(TWO, uuid="0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91")
    assert plan([ONE, cell], [], purge=True, keep=["cell1 ", spell(cell.uuid)]) == []


def test_a_cell_disabled_by_hand_stays_so():
    assert steps([asked(1)], [replace(ONE, disabled=True)]) == []


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([asked(3), asked(4, name="cell3")], "have the same name"),
        ([asked(3), asked(3, name="cell4")], "cell3 and cell4 have the same transport_url"),
        ([asked(1, name="first")], "To rename that cell, give its uuid"),
        ([{"name": "cell2", "database_connection": ONE.database_connection}], "database_connection of the cell cell1"),
        ([{"name": "cell1", "uuid": uuid(2)}], "would get the name of the cell cell1"),
        ([{"name": "cell1"}, {"uuid": uuid(1)}], "both mean the cell"),
        ([asked(3, uuid=uuid(3))], "chooses a new cell's uuid itself"),
        ([asked(3, database_connection=None)], "without its database_connection"),
        ([asked(1, transport_url="")], r"cells\[0\] \('cell1'\): transport_url is empty"),
        ([{"name": "cell0", "disabled": True}], "cannot be disabled"),
        ([asked(0)], "cell0 has no message queue"),
        ([{"uuid": "4b5c-01"}], "is not a UUID"),
        ([{"name": "a\nb"}], "one line"),
        ([{"disabled": True}], "needs a name or a uuid"),
        ([asked(1)] * 1001, "the limit is 1000"),
    ],
)
def test_refusals(items, words):
    with pytest.raises(OperatorError, match=words):
        steps(items)


def test_a_new_password_shows_as_a_difference_only():
    (step,) = plan([ONE], parse([asked(1, transport_url="rabbit://u:new@mq/1")], "cells"), purge=False)
    diff = describe(step)
    assert diff["before"]["transport_url"] == "rabbit://u:****@mq/1"
    assert diff["after"]["transport_url"] == "rabbit://u:****@mq/1 (the hidden part differs)"
    assert diff["after"]["database_connection"] == diff["before"]["database_connection"]


def choice(key):
    return st.sampled_from([asked(number)[key] for number in range(1, 6)])


ITEMS = st.fixed_dictionaries(
    {key: choice(key) for key in asked(1)},
    optional={"uuid": st.sampled_from([uuid(1), uuid(2)]), "disabled": st.booleans(), "state": st.just("absent")},
)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.lists(ITEMS, max_size=3), st.booleans(), st.integers(0, 4))
def test_no_moment_has_two_cells_alike_and_a_killed_run_is_finished_by_the_next(items, purge, killed_after):
    planned = None
    with contextlib.suppress(OperatorError):
        wanted = parse(items, "cells")
        planned = plan([ZERO, ONE, TWO], wanted, purge=purge)
    if planned is None:
        return
    cells, numbers = [ZERO, ONE, TWO], iter(range(10, 20))

    def take(some_steps):
        for step in some_steps:
            if step.before:
                cells.remove(step.before)
            if step.after:
                cells.append(replace(step.after, uuid=step.after.uuid or uuid(next(numbers))))
            for key in asked(1):
                assert len({getattr(cell, key) for cell in cells}) == len(cells)

    take(planned[:killed_after])
    take(plan(list(cells), wanted, purge=purge))
    assert plan(cells, wanted, purge=purge) == []
