"""What the controller makes of the hosts' answers."""

import collections
import dataclasses
import datetime

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._ceph_client import interface as ceph
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.component import Certificate
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.finding import Finding
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import interface as libvirt
from ansible_collections.edpm.compute.plugins.module_utils._nova import interface as nova
from ansible_collections.edpm.compute.plugins.module_utils._openstack.models import ComputeService
from ansible_collections.edpm.compute.plugins.module_utils._openstack.reasons import UNSCHEDULABLE
from ansible_collections.edpm.compute.plugins.module_utils._verify.peers import Probe
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import cloud, compare, report, routes, settings
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.certificates import expiring
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.fleet import build_report
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.member import Member

from tests.support import certificates


def nova_traits(name, cpu=("EPYC", "a"), scheme="tcp", address=None, cold=False):
    cpu = nova.GuestCpu(cpu[0], tuple(cpu[1]))
    migration = nova.Migration(f"qemu+{scheme}://%s/system", address or name, "192.0.2.2", cold, "/instances", name)
    return nova.Traits(cpu, migration)


def member(name, secrets=(("s", "one"),), needed="s", cpu=("EPYC", "a"), **fields):
    traits = {"edpm_ceph_client": ceph.Traits(dict(secrets), tuple(needed)), "edpm_nova": nova_traits(name, cpu)}
    return Member.loads(Member(**{"uuid": name, "traits": traits, **fields}).dumps())


def fleet(count, **odd):
    return {name: member(name, **odd.get(name, {})) for name in (f"h{number}" for number in range(count))}


def compared(hosts):
    found = (pair for group in compare.groups(hosts) for pair in compare.compare(group))
    return sorted((name, finding.kind) for name, finding in found)


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        (fleet(3), []),
        (fleet(3, h1={"secrets": {"s": "two"}}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": "two"}}), [("h0", "secret"), ("h1", "secret")]),
        (fleet(2, h1={"secrets": {}, "needed": ""}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": None}}), []),
        (fleet(5, h1={"secrets": {"s": "one", "t": "x", "u": "x"}, "needed": "stu"}), [("h1", "secret")]),
        (fleet(2, h1={"secrets": {"s": "one", "left over": "x"}}), []),
        (fleet(3, h2={"cpu": ("EPYC", "")}), [("h2", "cpu")]),
        (fleet(3, h2={"cpu": ("Skylake", "a")}), [("h2", "cpu")]),
        (fleet(3, h2={"uuid": "h0"}), [("h0", "uuid"), ("h2", "uuid")]),
        (fleet(2, h1={"group": "other", "uuid": "h0", "secrets": {}, "cpu": ("", "")}), []),
        ({**fleet(2), "lost": Member(), "also lost": Member()}, []),
    ],
)
def test_the_hosts_that_differ_are_named(hosts, expected):
    assert compared(hosts) == expected


def test_a_finding_stays_short_in_a_large_fleet():
    hosts = {name: dataclasses.replace(each, uuid="cloned") for name, each in fleet(2000).items()}
    problems = [finding.problem for _, finding in compare.compare(hosts)]
    assert len(problems) == 2000
    assert set(problems) == {"The hosts h0, h1, h10 and 1997 more share the host UUID cloned."}


def test_a_secret_of_its_own_on_each_host_is_one_finding_a_host():
    hosts = {name: member(name, {name: "x"}, [name]) for name in fleet(200)}
    assert compared(hosts) == [(name, "secret") for name in sorted(hosts)]


@pytest.mark.parametrize("count", [1, 2, 3, 500])
def test_each_host_tries_a_few_peers_and_is_tried_by_as_many(count):
    names = list(fleet(count))
    pairs = list(routes.ring(dict.fromkeys(names, 2)))
    assert len(set(pairs)) == len(pairs) == count * min(2, count - 1)
    assert all(name != peer for name, peer in pairs)
    assert collections.Counter(name for name, _ in pairs) == collections.Counter(peer for _, peer in pairs)


def targets(here, there):
    """Each end is libvirt's ports, and the arguments of Nova's traits or None."""
    group = {}
    for name, (ports, options) in (("a", here), ("b", there)):
        traits = {"edpm_libvirt": None if ports is None else libvirt.Traits(ports=ports)}
        traits |= {} if options is None else {"edpm_nova": nova_traits(name, **options)}
        group[name] = Member(name=name, peers=2, traits=traits)
    return [target for probe in routes.probes(group).get("a", ()) for target in (probe.target, probe.name) if target]


PLAIN, TLS = ({}, {}), ({"tls": 16514}, {"scheme": "tls"})


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        (PLAIN, PLAIN, []),
        (TLS, TLS, ["qemu+tls://b/system"]),
        (TLS, PLAIN, ["qemu+tls://b/system"]),
        (PLAIN, TLS, ["qemu+tcp://b/system"]),
        (TLS, ({}, {"address": "2001:db8::2"}), ["qemu+tls://[2001:db8::2]/system"]),
        (({"tls": 99}, None), ({"tls": 99}, None), ["qemu+tls://b:99/system"]),
        (({}, None), ({}, None), []),
        (PLAIN, ({}, {"cold": True}), ["192.0.2.2", "b"]),
        (TLS, (None, {"scheme": "tls"}), []),
    ],
)
def test_a_peer_is_tried_where_a_migration_would_go(here, there, expected):
    assert targets(here, there) == expected


def test_certificates_count_by_the_chain_in_use_and_by_every_authority_that_libvirt_checks():
    authority = certificates.Authority()
    old = certificates.Authority("Old CA", days=(-9, 100)).pem
    leaf = authority.issue("a.example.com", days=(-1, 400))["tls.crt"]
    installed = [Certificate(path, leaf, (old, "damaged", authority.pem)) for path in "ab"]

    def after(days):
        now = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)
        return [(each.problem[:13], each.tolerated) for each in expiring(installed, 30, now)]

    assert after(69) == []
    assert after(71) == [("The authority", True)]
    assert after(336) == [("The authority", True), ("The authority", False)]
    assert after(380) == [("The certifica", True), ("The authority", False), ("The authority", False)]


@pytest.mark.parametrize(
    ("service", "hypervisors", "zone", "expected"),
    [
        ({}, {"a": "id"}, None, []),
        ({"enabled": False, "disabled_reason": "a disk is failing"}, {"a": "id"}, None, []),
        (None, {}, None, [("service", "edpm_nova")]),
        ({"up": False}, {"a": "id"}, None, [("service", "edpm_nova")]),
        ({"forced_down": True}, {"a": "id"}, None, [("service", "")]),
        ({"enabled": False, "disabled_reason": "AUTO: lost"}, {"a": "id"}, None, [("service", "edpm_nova")]),
        ({}, {}, None, [("unmapped", "edpm_nova_cells")]),
        ({}, {"a": "other"}, None, [("service", "edpm_nova")]),
        ({}, {"a": "id"}, "east", [("drift", "edpm_nova")]),
        ({"enabled": False, "disabled_reason": UNSCHEDULABLE}, {"a": "id"}, None, [("drift", "edpm_nova")]),
    ],
)
def test_what_the_control_plane_says_becomes_findings(service, hypervisors, zone, expected):
    services = {} if service is None else {"a": ComputeService("1", "a", **service)}
    findings = cloud.findings(
        cloud.View(services, hypervisors, frozenset(["id"])), nova.ExpectedService("A", zone=zone)
    )
    assert [(finding.kind, finding.role) for finding in findings] == expected


def test_a_cloud_that_cannot_be_asked_is_a_finding():
    ((name, finding),) = cloud.check({"a": Member(cloud="no-such-entry", service=nova.ExpectedService("a"))})
    assert (name, finding.kind) == ("a", "cloud")
    assert "no-such-entry" in finding.problem


def test_the_roles_are_those_that_a_deploy_has_in_their_order():
    def roles(chosen):
        return settings.resolve(Inputs("a", {"edpm_verify_roles": chosen}.get)).roles

    assert roles(None) == ["edpm_host", "edpm_libvirt", "edpm_ceph_client", "edpm_nova"]
    assert roles(["edpm_nova", "edpm_host", "edpm_nova"]) == ["edpm_host", "edpm_nova"]
    for chosen in ([], ["nova"], ["edpm_nova_cells"]):
        with pytest.raises(OperatorError, match="edpm_verify_roles"):
            roles(chosen)


def test_the_table_has_a_row_for_each_host_and_finding():
    findings = {"one": [], "second": [Finding("owed", "", "A reboot is owed.", "Reboot it.")]}
    assert report.table(report.build(findings, {"one": 1}, {"one": [Probe("second", "ssh", "")]})).splitlines() == [
        "HOST    FINDING       WHAT IS WRONG, AND WHAT TO DO",
        "one     none",
        "second  owed          A reboot is owed.",
        "                      -> Reboot it.",
        "",
        "Hosts with findings: 1 of 2 (owed on 1).",
        "Not checked for migration, for want of a peer in this run: second.",
        "Live migration was not tried from one. It needs TLS or edpm_libvirt_insecure_tcp.",
    ]


def test_a_peer_whose_libvirt_is_down_is_to_be_fixed_first():
    down = {"h1": "edpm_libvirt", "h2": "edpm_nova"}
    hosts = fleet(3, **{name: {"findings": [Finding("daemon", role, "Down.", "")]} for name, role in down.items()})
    failed = [
        Finding("peer_libvirt", "", f"Live migration cannot reach {peer} at x.", "Look.") for peer in ("h1", "h2")
    ]
    built = build_report(hosts, {"h0": {"findings": wire.dumps(failed)}, "h1": {}, "h2": {}})
    advice = [finding["advice"] for finding in built["hosts"]["h0"]["findings"]]
    assert advice == ["Fix the findings of h1 first, and verify both hosts again.", "Look."]
