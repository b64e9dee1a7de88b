"""What the controller makes of the hosts' answers."""

import collections
import datetime

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.finding import Finding
from ansible_collections.edpm.compute.plugins.module_utils._nova.registration import DISABLED_REASON
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.catalog import resolver
from ansible_collections.edpm.compute.plugins.plugin_utils._run import rollout as _rollout
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import certificates as _verify_certificates
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import cloud as _verify_cloud
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import compare as _verify_compare
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import report as _verify_report
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import routes as _verify_routes

from tests.support import certificates, nova

NOVA = {
    "edpm_nova_transport_url": "rabbit://nova:pass@broker.example.com/",
    "edpm_nova_auth_url": "https://keystone.example.com/v3",
    "edpm_nova_password": "pass",
    "edpm_ceph_client_files_source": "",
}
TLS = {"edpm_tls_certs_enabled": True, "edpm_libvirt_password": "pass"}


def fleet(count, **odd):
    usual = {"secrets": {"s": "one"}, "needed_secrets": ["s"], "cpu": {"model": "EPYC", "features": ["a"]}}
    names = [f"h{number}" for number in range(count)]
    return {name: {"group": "default", "uuid": name, **usual, **odd.get(name, {})} for name in names}


def compared(hosts):
    found = (pair for group in _verify_compare.groups(hosts) for pair in _verify_compare.compare(group))
    return sorted((name, finding.kind) for name, finding in found)


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        (fleet(3), []),
        (fleet(3, h1={"secrets": {"s": "two"}}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": "two"}}), [("h0", "secret"), ("h1", "secret")]),
        (fleet(2, h1={"secrets": {}, "needed_secrets": []}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": None}}), []),
        (fleet(5, h1={"secrets": {"s": "one", "t": "x", "u": "x"}, "needed_secrets": "stu"}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": "one", "left over": "x"}}), []),
        (fleet(3, h2={"cpu": {"model": "EPYC", "features": []}}), [("h2", "cpu")]),
        (fleet(3, h2={"cpu": {"model": "Skylake", "features": ["a"]}}), [("h2", "cpu")]),
        (fleet(3, h2={"uuid": "h0"}), [("h0", "uuid"), ("h2", "uuid")]),
        (fleet(2, h1={"group": "other", "uuid": "h0", "secrets": {}, "cpu": {"model": "", "features": []}}), []),
        ({**fleet(2), "lost": {}, "without libvirt": {"group": "default"}}, []),
    ],
)
def test_the_hosts_that_differ_are_named(hosts, expected):
    assert compared(hosts) == expected


def test_a_finding_stays_short_in_a_large_fleet():
    hosts = {name: {**traits, "uuid": "cloned"} for name, traits in fleet(2000).items()}
    problems = [finding.problem for _, finding in _verify_compare.compare(hosts)]
    assert len(problems) == 2000
    assert set(problems) == {"The hosts h0, h1, h10 and 1997 more share the host UUID cloned."}


def test_a_secret_of_its_own_on_each_host_is_one_finding_a_host():
    hosts = {name: {**each, "secrets": {name: "x"}, "needed_secrets": [name]} for name, each in fleet(200).items()}
    assert compared(hosts) == [(name, "secret") for name in sorted(hosts)]


@pytest.mark.parametrize("count", [1, 2, 3, 500])
def test_each_host_tries_a_few_peers_and_is_tried_by_as_many(count):
    names = list(fleet(count))
    pairs = list(_verify_routes.ring(names, dict.fromkeys(names, 2)))
    assert len(set(pairs)) == len(pairs) == count * min(2, count - 1)
    assert all(name != peer for name, peer in pairs)
    assert collections.Counter(name for name, _ in pairs) == collections.Counter(peer for _, peer in pairs)


def targets(here, there, roles=("edpm_libvirt", "edpm_nova")):
    group = {}
    for name, variables in (("a.example.com", here), ("b.example.com", there)):
        inputs = Inputs(name, {"inventory_hostname": name, **NOVA, **variables}.get)
        settings = {role: resolver(role).resolve(inputs) for role in roles}
        group[name] = {"peers": 2, "routes": _verify_routes.routes(settings, name, "192.0.2.9")}
    return [probe["target"] for probe in _verify_routes.probes(group).get("a.example.com", ())]


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        ({}, {}, []),
        (TLS, TLS, ["qemu+tls://b.example.com/system"]),
        (TLS, {}, ["qemu+tls://b.example.com/system"]),
        ({}, TLS, ["qemu+tcp://b.example.com/system"]),
        ({**TLS, "edpm_libvirt_tls_port": 99}, TLS, ["qemu+tls://b.example.com:99/system"]),
        (TLS, {**TLS, "edpm_nova_migration_address": "2001:db8::2"}, ["qemu+tls://[2001:db8::2]/system"]),
    ],
)
def test_a_peers_libvirt_is_tried_where_nova_would_go(here, there, expected):
    assert targets(here, there) == expected


@pytest.mark.parametrize("reference", ["$my_ip", "${my_ip}"])
def test_a_reference_in_a_peers_address_is_followed(tmp_path, reference):
    (tmp_path / "01-nova.conf").write_text(f"[libvirt]\nlive_migration_inbound_addr = {reference}\n")
    assert targets(TLS, {**TLS, "edpm_nova_config_src": str(tmp_path)}) == ["qemu+tls://192.0.2.9/system"]


def test_without_nova_libvirts_own_listener_is_tried():
    assert targets(TLS, TLS, ["edpm_libvirt"]) == ["qemu+tls://b.example.com:16514/system"]
    assert targets({}, {}, ["edpm_libvirt"]) == []


def test_ssh_goes_to_the_address_that_nova_would_use(tmp_path):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    ssh = {"edpm_nova_ssh_private_key": str(tmp_path / "key")}
    assert targets(ssh, ssh) == ["192.0.2.9"]
    assert targets(ssh, {**ssh, "ctlplane_ip": "192.0.2.2"}) == ["192.0.2.2"]
    assert targets(ssh, {**ssh, "edpm_nova_migration_address": "m.example.com"}) == ["m.example.com"]


def test_certificates_count_by_the_chain_in_use():
    authority = certificates.Authority()
    unrelated = authority.issue("old.example.com", days=(-9, -1))["tls.crt"]
    leaf = authority.issue("a.example.com", days=(-1, 400))["tls.crt"]
    installed = [{"path": path, "pem": leaf, "authorities": [unrelated, "damaged", authority.pem]} for path in "ab"]

    def after(days):
        now = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)
        return [(each.problem[:13], each.tolerated) for each in _verify_certificates.expiring(installed, 30, now)]

    assert after(334) == []
    assert after(336) == [("The authority", True)]
    assert after(380) == [("The certifica", True), ("The authority", False)]


UP = {"host": "a", "forced_down": False, "state": "up", "status": "enabled", "disabled_reason": None, "zone": "nova"}


@pytest.mark.parametrize(
    ("service", "hypervisors", "wanted", "expected"),
    [
        (UP, {"a": "id"}, {}, []),
        ({**UP, "status": "disabled", "disabled_reason": "a disk is failing"}, {"a": "id"}, {}, []),
        (None, {}, {}, [("service", "edpm_nova")]),
        ({**UP, "state": "down"}, {"a": "id"}, {}, [("service", "edpm_nova")]),
        ({**UP, "forced_down": True}, {"a": "id"}, {}, [("service", "")]),
        (UP, {}, {}, [("unmapped", "edpm_nova_cells")]),
        (UP, {"a": "other"}, {}, [("service", "edpm_nova")]),
        (UP, {"a": "id"}, {"zone": "east"}, [("drift", "edpm_nova")]),
        ({**UP, "status": "disabled", "disabled_reason": DISABLED_REASON}, {"a": "id"}, {}, [("drift", "edpm_nova")]),
    ],
)
def test_the_control_planes_view_is_judged(service, hypervisors, wanted, expected):
    view = _verify_cloud.View({"a": service} if service else {}, hypervisors, frozenset(["id"]))
    findings = _verify_cloud.judge(view, {"name": "a", "zone": None, "schedulable": True, **wanted})
    assert [(finding.kind, finding.role) for finding in findings] == expected


def test_a_semicolon_in_novas_own_reason_is_no_advice():
    service = {**UP, "status": "disabled", "disabled_reason": "AUTO: lost; retrying"}
    view = _verify_cloud.View({"a": service}, {"a": "id"}, frozenset(["id"]))
    (finding,) = _verify_cloud.judge(view, {"name": "a", "zone": None, "schedulable": True})
    assert (finding.role, finding.problem) == ("edpm_nova", "Nova has disabled the service (AUTO: lost; retrying).")


def test_a_cloud_that_cannot_be_asked_is_a_finding():
    ((name, finding),) = _verify_cloud.check({"a": {"cloud": "no-such-entry"}})
    assert (name, finding.kind) == ("a", "cloud")
    assert "no-such-entry" in finding.problem


def test_the_table_has_a_row_for_each_host_and_finding():
    findings = {"one": [], "second": [Finding("owed", "", "A reboot is owed.", "Reboot it.")]}
    assert _verify_report.table(_verify_report.build(findings, {"one": 1}, {"one": [{"way": "ssh"}]})).splitlines() == [
        "HOST    FINDING       WHAT IS WRONG, AND WHAT TO DO",
        "one     none",
        "second  owed          A reboot is owed.",
        "                      -> Reboot it.",
        "",
        "Hosts with findings: 1 of 2 (owed on 1).",
        "Not checked for migration, for want of a peer in this run: second.",
        "Live migration was not tried from one. It needs TLS or edpm_libvirt_insecure_tcp.",
    ]


@pytest.mark.parametrize(
    ("serial", "count", "size"),
    [(["1", "100%"], 5, 1), (["1"], 1, 0), (["100%"], 5, 0), (["0"], 5, 0), (["1%"], 5, 1), (["50%", "1"], 5, 2)],
)
def test_the_canaries_are_the_first_batch_if_another_follows(serial, count, size):
    hosts = list(fleet(count))
    assert _rollout.canaries(serial, dict.fromkeys(hosts, "ab")) == (hosts[:size], serial)


@pytest.mark.parametrize(
    ("due", "hosts", "serial"),
    [
        (["", "a", "a"], ["h1"], ["1", "100%"]),
        (["a", "ab", "b"], ["h1"], ["1", "100%"]),
        (["a", "a", "b", "b"], ["h0", "h2"], ["1", "1", "100%"]),
        (["", ""], ["h0"], ["1", "100%"]),
    ],
)
def test_the_canaries_cover_every_role_that_is_due(due, hosts, serial):
    assert _rollout.canaries(["1", "100%"], dict(zip(fleet(len(due)), due, strict=True))) == (hosts, serial)
