"""A pass over many hosts shares work between them, and must give each the hash that it would get alone."""

import sys

import pytest
import yaml
from ansible.template import Templar
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import fingerprint, sharing
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.variables import look_up_in
from ansible_collections.edpm.compute.plugins.plugin_utils._run.preflight import Preflight

from tests.bench import fleet
from tests.support.runner import ROLES, Site

KEY = b"key"
_PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGVkcG0uY29tcHV0ZSB0ZXN0IGtleSBvbmx5ISEh"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    fleet.write(site, 3)
    return site


@pytest.fixture(scope="module")
def shared(site):
    """The bench's variables, less those that need Ansible's inventory or vault."""
    text = fleet.VARIABLES.read_text().replace("{{ inventory_dir }}", str(site.directory))
    variables = {name: value for name, value in yaml.safe_load(text).items() if "{{" not in str(value)}
    return {**variables, "edpm_nova_transport_url": "rabbit://nova:pw@mq.example.com/", "edpm_nova_password": "pw"}


def hashed(variables):
    look_up = look_up_in(Templar(), variables, with_facts=False)
    valid = Preflight().check("host", ROLES, look_up)
    return {role: fingerprint.fingerprint(KEY, role, valid[role].read, look_up) for role in ROLES}


@pytest.mark.parametrize("room", [7, 300, 8192])
def test_no_host_changes_what_the_next_one_reads(site, shared, monkeypatch, room):
    def own(n):
        choices = {
            "ctlplane_ip": f"192.0.2.{n + 1}",
            "edpm_libvirt_firewall_sources": [f"10.{n}.0.0/16"],
            "edpm_nova_config": {"libvirt": {"num_pcie_ports": (1, True, "1", n)[n % 4]}},
            "edpm_nova_config_src": str(site.write(f"nova-{n}/nova.conf", f"[DEFAULT]\nreport_interval={n}\n").parent),
        }
        return {name: value for bit, (name, value) in enumerate(choices.items()) if n >> bit & 1}

    monkeypatch.setattr(sharing, "_MAX_KNOWN", room)
    hosts = [{**shared, "inventory_hostname": f"h{n}", **own(n)} for n in range(20)]
    alone = list(map(hashed, hosts))
    with sharing.across_hosts():
        assert list(map(hashed, hosts)) == alone
    assert alone[0] != alone[1]


def test_values_that_python_takes_for_equal_stay_apart(shared):
    configs = [{"libvirt": {"num_pcie_ports": value}} for value in (1, 1.0, True, "1")]
    with sharing.across_hosts():
        hashes = [hashed({**shared, "inventory_hostname": "h", "edpm_nova_config": config}) for config in configs]
    assert len({found["edpm_nova"]["edpm_nova_config"] for found in hashes}) == 4


def test_a_freed_value_is_not_taken_for_the_next_one_at_its_address():
    first = sharing.shared(lambda label, value: value[0])
    with sharing.across_hosts():
        assert [first("label", [n]) for n in range(20_000)] == list(range(20_000))


def test_what_hosts_share_outlasts_the_values_of_a_large_fleet():
    calls, peers = [], ["all", "peers"]
    work = sharing.shared(lambda label, value: calls.append(label))
    with sharing.across_hosts():
        for host in range(3 * sharing._MAX_KNOWN):
            work("shared", peers)
            work("own", str(host))
    assert calls.count("shared") == 1


def test_a_file_is_read_afresh_once_the_pass_is_over(tmp_path):
    def read():
        return Inputs("h", {"edpm_nova_ca_bundle": str(tmp_path / "ca")}.get).file("edpm_nova_ca_bundle").text

    for text in ("old", "new"):
        (tmp_path / "ca").write_text(text)
        assert read() == text
        with sharing.across_hosts():
            assert read() == text


def calls_for_one_more_host(variables):
    events = []
    with sharing.across_hosts():
        hashed({**variables, "inventory_hostname": "first"})
        sys.setprofile(lambda *event: events.append(None))
        try:
            hashed({**variables, "inventory_hostname": "second"})
        finally:
            sys.setprofile(None)
    return len(events)


def test_a_list_of_all_peers_costs_nothing_for_each_further_host(site, shared):
    def with_peers(count):
        peers = [f"10.0.{n // 200}.{n % 200 + 1}" for n in range(count)]
        known = site.write(f"known-{count}", "".join(f"{peer} {_PUBLIC_KEY}\n" for peer in peers))
        lists = {"edpm_libvirt_firewall_sources": peers, "edpm_nova_ssh_allowed_networks": list(peers)}
        return {**shared, **lists, "edpm_nova_ssh_known_hosts": str(known)}

    assert calls_for_one_more_host(with_peers(500)) - calls_for_one_more_host(with_peers(2)) < 100
