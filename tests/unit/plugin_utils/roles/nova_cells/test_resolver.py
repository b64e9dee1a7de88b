import dataclasses

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova_cells import resolver


def cell(number, **more):
    urls = {"transport_url": f"rabbit://u:s3cret@mq/{number}", "database_connection": f"mysql://u:s3cret@db/{number}"}
    return {"name": f"cell{number}", **urls, **more}


def request(host="a", **variables):
    given = {f"edpm_nova_cells_{name}": value for name, value in variables.items()}
    given |= {"inventory_hostname": host, "groups": {"nova_control": ["first", "second"]}}
    return resolver.Settings.from_registered(dataclasses.asdict(resolver.resolve(Inputs(host, given.get))))


def test_the_hosts_cells_are_joined():
    requests = {"a": request(list=[cell(1)]), "b": request(list=[cell(1), cell(2, disabled="yes")])}
    assert requests["a"].control == "first"
    assert resolver.registration(requests, {}) == {
        "keep": [],
        "cells": [cell(1, state="present"), cell(2, disabled=True, state="present")],
        "nova_manage": "nova-manage",
        "purge": False,
        "sync_database": True,
    }


def test_hosts_outside_the_run_keep_their_cells_and_have_a_say():
    def others(*cells):
        return {"b": resolver.listed_by(Inputs("b", {"edpm_nova_cells_list": list(cells)}.get))}

    requests = {"a": request(list=[cell(1)], purge=True)}
    arguments = resolver.registration(requests, others(cell(1), cell(2)))
    assert (arguments["cells"], arguments["keep"]) == ([cell(1, state="present")], ["cell2"])
    with pytest.raises(OperatorError, match="a and b disagree on the disabled of the cell cell1"):
        resolver.registration(requests, others(cell(1, disabled=True)))


def test_a_batch_waits_for_all_its_hosts_as_long_as_the_longest_timeout():
    arguments = resolver.discovery({"a": request("a"), "b": request("b", wait_timeout="900")})
    assert (arguments["wait_for_hosts"], arguments["wait_timeout"]) == (["a", "b"], 900)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"list": [cell(2, name="cell1")]}, "a and b disagree on the transport_url of the cell cell1"),
        ({"list": [cell(1, name="cell2")]}, "cell1 and cell2 have the same transport_url"),
        ({"restart_command": "true"}, "a and b disagree on edpm_nova_cells_restart_command"),
        ({"list": [cell(1), cell(1)]}, "have the same name"),
        ({"list": [cell(1, transport_url="s3cret")]}, r"edpm_nova_cells_list\[0\] \('cell1'\): transport_url"),
        ({"list": [cell(1, database="s3cret")]}, "edpm_nova_cells_list"),
        ({"purge": True}, "List the cells to keep"),
        ({"nova_manage": "podman 'exec"}, "edpm_nova_cells_nova_manage is not a command"),
        ({"wait_timeout": -1}, "edpm_nova_cells_wait_timeout"),
    ],
)
def test_refusals(variables, words):
    with pytest.raises(OperatorError, match=words) as caught:
        resolver.registration({"a": request(list=[cell(1)]), "b": request(**variables)}, {})
    assert "s3cret" not in str(caught.value)
