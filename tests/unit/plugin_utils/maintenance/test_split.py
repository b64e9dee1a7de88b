"""What a day-two playbook sends to an execution node, and which ones may span several."""

import re

import pytest
import yaml
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import parts
from ansible_collections.edpm.compute.plugins.plugin_utils._run.export import BAD_INPUTS, Export
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import report

from tests.support import ceph
from tests.support.runner import CATALOG, CHECKOUT


def sent(playbook, **variables):
    """The host's variables as its node gets them, and the files' text."""
    variables = {"inventory_hostname": "a.example.com", "ansible_connection": "paramiko", **variables}
    export = Export([], b"state", b"job")
    export.add("a", variables, variables.get, parts.needs(playbook, Inputs("a", variables.get)))
    result = export.result()
    return yaml.safe_load(result["inventory"])["compute"]["hosts"]["a"], "".join(result["files"].values())


@pytest.fixture
def with_ceph(tmp_path):
    keyrings = {f"ceph.client.{user}.keyring": ceph.keyring(user) for user in ("admin", "openstack")}
    ceph.write(tmp_path / "ceph", {"ceph.conf": ceph.conf(), **keyrings})
    return {"edpm_verify_roles": ["edpm_ceph_client"], "edpm_ceph_client_files_source": str(tmp_path / "ceph")}


def test_every_day_two_playbook_is_known():
    assert set(parts.READS) == {name for name in CATALOG.playbooks if CATALOG.find(name, CHECKOUT).day_two}


def test_every_variable_that_a_step_reads_is_sent():
    plugins = CHECKOUT / "plugins"
    files = [*plugins.glob("plugin_utils/_maintenance/*.py"), *plugins.glob("plugin_utils/_verify/*.py")]
    files += [plugins / f"action/internal_{name}.py" for name in ("maintenance", "update", "verify")]
    # The report only names variables in its advice.
    text = "".join(path.read_text() for path in files if path.name != "report.py")
    named = spec.options().keys() & re.findall(r'"(edpm_\w+)"', text)
    shared = {*spec.options_of("edpm_common"), *spec.options_of("edpm_verify")} - {"edpm_cloud"}
    inputs = Inputs("a", {"inventory_hostname": "a.example.com"}.get)
    assert "edpm_nova_state_path" in named
    assert named - shared <= {name for playbook in parts.READS for name in parts.needs(playbook, inputs).variables}


@pytest.mark.parametrize("playbook", parts.READS)
def test_a_node_gets_keys_only_for_a_playbook_that_applies_or_verifies_them(playbook, with_ceph):
    variables, files = sent(playbook, **with_ceph, edpm_nova_password="secret", edpm_cloud="site")
    assert (ceph.key("openstack") in files) == (playbook not in ("drain", "scale_in"))
    assert (ceph.key("admin") in files, "edpm_nova_password" in variables) == (False, False)
    assert variables.get("edpm_cloud") == (None if playbook == "rotate_ceph_key" else "site")


def test_scale_in_keeps_the_cells_on_the_controller_and_checks_them_first():
    cell = {"name": "cell1", "database_connection": "mysql://nova:secret@db/nova"}
    variables, _ = sent("scale_in", edpm_nova_cells_list=[cell], edpm_scale_in_drain=True)
    assert variables == {"ansible_connection": "paramiko", "edpm_scale_in_drain": True}
    with pytest.raises(OperatorError, match="edpm_nova_cells_purge is set"):
        sent("scale_in", edpm_nova_cells_purge=True)


def test_a_bad_input_stops_update_and_is_left_for_verify_to_report(with_ceph):
    bad = {**with_ceph, "edpm_ceph_client_primary_user": {"ceph": "nobody"}}
    with pytest.raises(OperatorError, match="nobody") as refusal:
        sent("update", **bad)
    variables, files = sent("verify", **bad)
    assert (variables[BAD_INPUTS], files) == ({"edpm_ceph_client": str(refusal.value)}, "")


@pytest.mark.parametrize("playbook", ["drain", "scale_in", "reboot", "update"])
def test_a_promise_about_all_hosts_takes_one_node(playbook):
    hosts = [Inputs("a", {}.get), Inputs("b", {"edpm_update_reboot": True}.get)]
    parts.check_split(playbook, ["site-a"], hosts)
    with pytest.raises(OperatorError, match="These run from the controller, site-a"):
        parts.check_split(playbook, ["", "site-a"], hosts)


@pytest.mark.parametrize("playbook", ["verify", "undrain", "rotate_ceph_key", "update"])
def test_the_others_may_span_nodes(playbook):
    assert parts.check_split(playbook, ["", "site-a"], [Inputs("a", {}.get)]) is None


def test_a_merged_report_is_good_only_if_every_host_was_checked():
    part = report.build({"b": []}, {"b": 1}, {})
    assert report.merge(["b"], [part], {"b": "It was lost afterwards."})["ok"]
    merged = report.merge(["a", "b", "c"], [part], {"a": "Its node is down."})
    kinds = [(name, [each["kind"] for each in host["findings"]]) for name, host in merged["hosts"].items()]
    assert (merged["ok"], kinds) == (False, [("a", ["unreachable"]), ("b", []), ("c", ["broken"])])
    assert merged["hosts"]["b"] == part["hosts"]["b"]
