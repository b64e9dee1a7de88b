"""The pages for those who come from another tool name only variables that exist."""

import re
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec as _spec

DOCS = Path(__file__).parents[2] / "docs"
NAME = re.compile(r"(?<![\w/.-])(edpm_[a-z_]+|ctlplane_ip|canonical_hostname)\b(?![./])")
ROLES = {path.name for path in _spec.ROLES_DIR.iterdir()}


def theirs_and_ours(page):
    """The names in the column "edpm-ansible" of a table, and those anywhere else."""
    theirs, ours, in_their_table = [], [], False
    for line in (DOCS / page).read_text().splitlines():
        in_their_table = line.startswith("| edpm-ansible |") or (in_their_table and line.startswith("|"))
        first, _, rest = line[1:].partition("|") if in_their_table else ("", "", line)
        theirs += NAME.findall(first)
        ours += NAME.findall(rest)
    return set(theirs), set(ours)


@pytest.mark.parametrize(("page", "at_least"), [("adoption.md", 5), ("coming-from.md", 50)])
def test_each_of_our_variables_exists(page, at_least):
    _, ours = theirs_and_ours(page)
    assert len(ours) >= at_least
    assert ours - _spec.options().keys() - ROLES == set()


def test_what_is_listed_as_edpm_ansibles_alone_is_not_ours():
    theirs, _ = theirs_and_ours("coming-from.md")
    assert theirs
    assert theirs & _spec.options().keys() == set()
