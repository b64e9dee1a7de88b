import dataclasses
import json
from subprocess import CompletedProcess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._ovn import checks, southbound, switch

from tests.support import layouts, optional_roles

WANTED = optional_roles.resolve("ovn", {"bridge_mappings": ["a:br-ex"]})
CONVERGED = switch.Switch(
    WANTED.external_ids, managers=["ptcp:6640:127.0.0.1"], bridges={"br-ex": [], "br-int": ["tap1"]}
)


class Machine(layouts.Layout):
    def run(self, *command, **_options):
        self.last = command
        links = [{"ifname": "eth0", "addr_info": [{"local": "192.0.2.11", "scope": "global"}]}]
        links += [{"ifname": name, "addr_info": []} for name in ("eth1", "eth2")]
        return CompletedProcess([], 0, json.dumps(self.rows if command[0] == "ovsdb-client" else links), "")


def test_only_keys_that_the_role_set_are_removed_and_values_stay_text(tmp_path):
    host, found = Machine(tmp_path), dataclasses.replace(CONVERGED, external_ids={"ours": "1", "theirs": "1"})
    (change,) = switch.plan(host, found, WANTED, {"a=b": '"c", -- d'}, {"external_ids": ["ours", "gone"]})
    change.apply()
    assert host.last[2:] == (
        *("--", "set", "Open_vSwitch", ".", 'external_ids:"a=b"="\\"c\\", -- d"'),
        *("--", "remove", "Open_vSwitch", ".", "external_ids", '"ours"'),
    )
    assert list(switch.plan(host, CONVERGED, WANTED, WANTED.external_ids, {})) == []


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"bridge": "br-new"}, "edpm_ovn_bridge: guests are plugged into br-int"),
        ({}, "edpm_ovn_bridge_mappings: guests use a:br-ex"),
        ({"bridge_mappings": ["a:br-new"], "bridges": {"br-new": ["eth1"]}}, "guests use a:br-ex"),
    ],
)
def test_what_guests_use_changes_only_once_they_are_gone(tmp_path, variables, message):
    host, wanted = Machine(tmp_path), optional_roles.resolve("ovn", variables)
    host.write({"/sys/class/net/eth1/flags": "0x1003\n"})
    patched = {"br-ex": ["patch-provnet-1-to-br-int"]}
    checks.refuse_unsuited(host, wanted, dataclasses.replace(CONVERGED, bridges=patched))
    with pytest.raises(OperatorError, match=message):
        checks.refuse_unsuited(host, wanted, dataclasses.replace(CONVERGED, bridges=CONVERGED.bridges | patched))


@pytest.mark.parametrize(
    ("bridges", "message"),
    [
        ({"eth1": []}, "has an interface eth1, which is no bridge"),
        ({"br-ex": ["eth2"]}, "eth2 is down"),
        ({"br-ex": ["eth3"]}, "has no interface eth3"),
    ],
)
def test_a_bridge_that_would_carry_nothing_is_refused(tmp_path, bridges, message):
    host = Machine(tmp_path)
    host.write({"/sys/class/net/eth2/flags": "0x1002\n"})
    with pytest.raises(OperatorError, match=f"edpm_ovn_bridges: .*{message}"):
        checks.refuse_unsuited(host, optional_roles.resolve("ovn", {"bridges": bridges}), CONVERGED)


def try_database(tmp_path, owners, hostnames, **variables):
    host = Machine(tmp_path)
    host.write({"/run/present": ""})
    host.rows = [{"rows": [{"chassis_name": each} for each in owners]}, {"rows": [{"hostname": n} for n in hostnames]}]
    southbound.check(host, optional_roles.resolve("ovn", variables), "ours", CONVERGED)


def test_under_guests_a_new_database_must_know_the_chassis(tmp_path):
    moved = {"dbs": ["new.example.com"]}
    try_database(tmp_path, ["ours"], [optional_roles.HOST], **moved)
    try_database(tmp_path, [], [], **moved, adoption_accept=["ovn-remote"])
    with pytest.raises(OperatorError, match="edpm_ovn_dbs: that database does not know this chassis"):
        try_database(tmp_path, [], [], **moved)


def test_a_chassis_may_change_its_address_or_its_host_name_but_not_take_anothers_name(tmp_path):
    try_database(tmp_path, [], [optional_roles.HOST])
    try_database(tmp_path, ["ours"], ["former.example.com"])
    with pytest.raises(OperatorError, match=r"edpm_ovn_chassis_name: other\.example\.com is the chassis ours"):
        try_database(tmp_path, [], ["other.example.com"])


def test_adoption_names_a_mapping_that_would_be_lost_and_a_controller_in_a_container(tmp_path):
    host, wanted = Machine(tmp_path), optional_roles.resolve("ovn", {})
    assert list(checks.obstacles(host, WANTED, CONVERGED, ours=False)) == []
    host.start("ovn-controller", name="ovn-controller", container={"/etc/hosts": ""})
    contained, lost = checks.obstacles(host, wanted, CONVERGED, ours=False)
    assert "exit --restart" in contained
    assert "ovn-bridge-mappings would change from a:br-ex to nothing. Correct edpm_ovn_bridge_mappings" in lost
