"""What is checked before a playbook touches a host, and which hosts a rollout then takes."""

import re

import pytest
from ansible.utils.display import Display
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec, typos
from ansible_collections.edpm.compute.plugins.plugin_utils._run import machine

from tests.support import ceph, certificates
from tests.support.actions import action

NO_CEPH = {"edpm_ceph_client_files_source": ""}


def preflight(hosts, **args):
    return action("internal_preflight", args, hosts=hosts).run(task_vars={"ansible_play_hosts": list(hosts)})


def test_a_bad_setting_of_verify_stops_the_run_on_whichever_host_it_is():
    result = preflight({"a": {}, "b": {"edpm_verify_timeout": "soon"}}, roles=["edpm_host"])
    assert result["msg"].startswith("b: edpm_verify_timeout is not valid")


@pytest.mark.parametrize(
    "name",
    [
        "canonical_hostname",
        "ctlplane_ip",
        "edpm_libvirt_host_uuid",
        "edpm_nova_compute_id",
        "edpm_nova_migration_address",
    ],
)
def test_hosts_that_share_what_must_be_their_own_get_one_warning(monkeypatch, name):
    said = []
    monkeypatch.setattr(Display(), "warning", said.append)
    form = "00000000-0000-4000-8000-00000000000{}" if name.endswith("id") else "2001:db8::{}"
    login = {"edpm_nova_auth_url": "http://keystone.example.com/v3", "edpm_nova_password": "long-password"}
    shared = {**NO_CEPH, **login, "edpm_nova_transport_url": "rabbit://nova:long-password@mq.example.com/"}
    hosts = {host: {**shared, name: form.format(end)} for host, end in zip("abc", "efE", strict=True)}
    assert not preflight(hosts, roles=["edpm_libvirt", "edpm_nova"]).get("failed")
    assert [warning for warning in said if "its own" in warning] == [
        f"a, c: {name} is {form.format('e')} on each of these hosts. Give each its own."
    ]


@pytest.mark.parametrize(("given", "node"), [(None, ""), (False, ""), (" ", ""), (0, "0"), (" site-a\n", "site-a")])
def test_a_host_without_an_execution_node_is_the_controllers(given, node):
    assert machine.execution_node({"edpm_execution_node": given}.get) == node


def test_a_reboot_needs_the_inputs_of_only_the_roles_that_are_verified():
    without_nova = {**NO_CEPH, "edpm_verify_roles": ["edpm_host", "edpm_ceph_client"]}
    assert not preflight({"a": without_nova}).get("failed")
    result = preflight({"a": without_nova, "b": NO_CEPH})
    assert result["msg"].startswith("b: edpm_nova_")


@pytest.mark.parametrize(
    ("given", "serial"),
    [("[1, 25%]", ["1", "25%"]), ("[1,25%]", ["1", "25%"]), ("1,5", ["1", "5"]), ("00", ["0"]), (3, ["3"])],
)
def test_the_sizes_of_the_batches_may_come_as_text(given, serial):
    assert preflight({"a": {"edpm_serial": given}}, roles=["edpm_host"])["rollout"]["serial"] == serial


@pytest.mark.parametrize(
    ("source", "pattern"), [("inventory", ["compute"]), ("extra_vars", ["a", "b"]), ("play_vars", ["a", "b"])]
)
def test_the_batches_come_from_the_pattern_that_chose_the_hosts(source, pattern):
    override = {"edpm_override_hosts": "a,b"}
    variables = {
        **override,
        "inventory_hostname": "a",
        "ansible_play_hosts": ["a", "b"],
        "ansible_run_tags": ["all"],
        "ansible_skip_tags": [],
        "ansible_play_hosts_all": ["a", "b"],
        "hostvars": {host: {"edpm_common_reached": {"roles": ["edpm_host"]}} for host in "ab"},
        "edpm_common_preflight": {"rollout": {"serial": ["1", "100%"]}, "needs_hosts": False},
    }
    plugin = action("internal_preflight", {"step": "batches"}, **{source: override} if "vars" in source else {})
    assert plugin.run(task_vars=variables)["hosts"] == pattern


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("internal_maintenance", {"step": "scale_in.names"}),
        ("internal_verify", {"step": "begin"}),
        ("internal_plan", {"roles": []}),
    ],
)
def test_a_mistyped_variable_gets_a_warning_outside_a_rollout_too(monkeypatch, name, args):
    said = []
    monkeypatch.setattr(Display(), "warning", said.append)
    run = {"inventory_hostname": "a", "ansible_limit": "a", "ansible_play_hosts_all": ["a"], "groups": {"all": ["a"]}}
    assert not action(name, args).run(task_vars={**run, **NO_CEPH, "edpm_scale_in_drian": True}).get("failed")
    assert [warning.rpartition(" ")[2] for warning in said] == ["edpm_scale_in_drain?"]


def test_no_name_that_our_tasks_use_is_taken_for_a_mistyped_one():
    files = [*spec.ROLES_DIR.glob("*/tasks/*.yml"), *spec.ROLES_DIR.with_name("playbooks").glob("*.yml")]
    names = {name for path in files for name in re.findall(r"\bedpm_\w+", path.read_text())}
    assert "edpm_nova_cells_resolved" in names
    assert typos.warnings(names) == []


@pytest.mark.parametrize(("group", "refused"), [("default", True), ("apart", False)])
def test_a_host_whose_ca_is_not_that_of_its_peers_is_refused(tmp_path, group, refused):
    ours, other = certificates.Authority(), certificates.Authority()
    for name, authority in {"a": ours, "b": other, "c": ours}.items():
        ceph.write(tmp_path / name, authority.issue(name))
    hosts = {name: {**certificates.tls_variables(tmp_path), "inventory_hostname": name} for name in "abc"}
    hosts["b"]["edpm_verify_migration_group"] = group
    result = preflight(hosts, roles=["edpm_libvirt"])
    assert result.get("msg", "").startswith("b: it and its peers") == refused == bool(result.get("failed"))


def test_two_sites_with_cas_of_their_own_are_not_refused(tmp_path):
    ours, other = certificates.Authority(), certificates.Authority()
    for name, authority in {"a": ours, "b": other, "c": ours, "d": other}.items():
        ceph.write(tmp_path / name, authority.issue(name))
    hosts = {name: {**certificates.tls_variables(tmp_path), "inventory_hostname": name} for name in "abcd"}
    assert not preflight(hosts, roles=["edpm_libvirt"]).get("failed")
