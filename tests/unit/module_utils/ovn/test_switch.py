import dataclasses
import json
from subprocess import CompletedProcess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._ovn import checks, switch

from tests.support import layouts, optional_roles

WANTED = optional_roles.resolve("ovn", {"bridge_mappings": ["a:br-ex"]})
CONVERGED = switch.Switch(
    WANTED.external_ids, managers=["ptcp:6640:127.0.0.1"], bridges={"br-ex": [], "br-int": ["tap1"]}
)


class Machine(layouts.Layout):
    def run(self, *command, **_options):
        self.last = command
        links = [{"ifname": "eth0", "addr_info": [{"local": "192.0.2.11", "scope": "global"}]}]
        return CompletedProcess([], 0, json.dumps(links), "")


def test_only_keys_that_the_role_set_are_removed_and_values_stay_text(tmp_path):
    host, found = Machine(tmp_path), dataclasses.replace(CONVERGED, external_ids={"ours": "1", "theirs": "1"})
    (change,) = switch.plan(host, found, WANTED, {"a=b": '"c", -- d'}, {"external_ids": ["ours", "gone"]})
    change.apply()
    assert host.last[2:] == (
        *("--", "set", "Open_vSwitch", ".", 'external_ids:"a=b"="\\"c\\", -- d"'),
        *("--", "remove", "Open_vSwitch", ".", "external_ids", '"ours"'),
    )
    assert list(switch.plan(host, CONVERGED, WANTED, WANTED.external_ids, {})) == []


def test_the_integration_bridge_keeps_its_name_under_guests(tmp_path):
    with pytest.raises(OperatorError, match="edpm_ovn_bridge: guests are plugged into br-int"):
        checks.refuse_unsuited(Machine(tmp_path), optional_roles.resolve("ovn", {"bridge": "br-new"}), CONVERGED)


def test_adoption_names_a_mapping_that_would_be_lost_and_a_controller_in_a_container(tmp_path):
    host, wanted = Machine(tmp_path), optional_roles.resolve("ovn", {})
    assert list(checks.obstacles(host, WANTED, CONVERGED, ours=False)) == []
    host.start("ovn-controller", name="ovn-controller", container={"/etc/hosts": ""})
    contained, lost = checks.obstacles(host, wanted, CONVERGED, ours=False)
    assert "exit --restart" in contained
    assert "ovn-bridge-mappings would change from a:br-ex to nothing. Correct edpm_ovn_bridge_mappings" in lost
