import pytest

from tests import reference


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("Holds C(<cluster>.conf), or <nothing>.", r"Holds `<cluster>.conf`, or \<nothing>."),
        ("With O(state=absent) or O(purge), V(a_b) and OS_*", r"With `state=absent` or `purge`, `a_b` and OS_\*"),
        ("M(edpm.compute.libvirt_secret)", "[edpm.compute.libvirt_secret](libvirt_secret.md)"),
        ("M(edpm.compute.internal_files)", "`edpm.compute.internal_files`"),
    ],
)
def test_ansibles_markup_becomes_markdown(markup, markdown):
    assert reference.paragraphs(markup) == [markdown]


def test_a_table_shows_nested_options_choices_and_empty_defaults():
    inner = {"mode": {"description": ["Is a|b.", "Or\nnot."], "choices": ["a", 1], "default": ""}}
    options = {"cells": {"description": "All.", "type": "list", "elements": "dict", "default": [], "options": inner}}
    assert reference.table("ABCD", reference.fields(options)).splitlines()[2:] == [
        "| `cells` | list of dict | `[]` | All. |",
        r'| `cells[].mode` | str | `""` | Is a\|b. Or not. One of `a`, `1`. |',
    ]


def test_the_reference_and_the_roles_defaults_are_current():
    wanted, found = reference.pages() | reference.defaults(), reference.existing()
    stale = sorted(str(path) for path in {*wanted, *found} if wanted.get(path) != found.get(path))
    assert not stale, f"Run: {reference.COMMAND}"
