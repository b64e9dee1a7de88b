"""edpm_volumes, edpm_ovn and edpm_neutron_metadata on a machine, against real OVN, Neutron and Nova's metadata API."""

import json

import pytest

from tests.lab.settings import PROVIDER
from tests.lab.shell import wait_for
from tests.support import certificates, guest_witness, witness
from tests.support.cloud import Cloud, Probe

ROLES = ("volumes", "ovn", "neutron_metadata")
TAGS = ",".join(f"edpm_{role}" for role in ROLES)
IMAGES_NAME = "iqn.1993-08.org.debian"
PIDS = "systemctl show --value -p MainPID ovs-vswitchd ovsdb-server ovn-controller neutron-ovn-metadata-agent"
STATE = f"ovs-vsctl list Open_vSwitch | grep external_ids; ovs-vsctl list-br; cat /etc/neutron/*edpm*; {PIDS}"
GATEWAY = PROVIDER.format(1)


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    site = Cloud(lab, lab.control(cloud=True), [lab.vm()], tmp_path_factory.mktemp("operator"))
    (site.host,) = site.hosts
    site.control.register_cell()
    assert IMAGES_NAME in site.host.sh("cat /etc/iscsi/initiatorname.iscsi")
    site.run("--check", "--tags", TAGS, status=1)
    assert site.host.sh(PIDS).split() == ["0"] * 4
    for role in ROLES:
        assert site.run(role).results == {site.host.name: "changed"}
    return site


def test_neutron_has_both_agents_and_a_port_reaches_the_provider_network(site):
    agents = {agent.binary: agent.is_alive for agent in site.api.network.agents(host=site.host.fqdn)}
    assert agents == {"ovn-controller": True, "neutron-ovn-metadata-agent": True}
    Probe(site.api, site.host).await_answer(GATEWAY)


def test_the_host_has_names_of_its_own(site):
    initiator, nqn = site.host.sh("cat /etc/iscsi/initiatorname.iscsi /etc/nvme/hostnqn").split()
    assert initiator.startswith("InitiatorName=iqn.2016-04.com.open-iscsi:")
    assert nqn.rpartition(":")[2].replace("-", "") == initiator.rpartition(":")[2]


def test_the_three_cost_two_modules_change_nothing_and_have_no_finding(site):
    with witness.watching(site.host) as seen:
        assert site.run("--force", "--tags", TAGS).results == {site.host.name: "unchanged"}
    assert (len(seen.modules), set(seen.components)) == (witness.CONVERGED, set(ROLES))
    site.run("verify", "-e", f"edpm_verify_roles={TAGS}")


def test_a_rerun_is_skipped(site):
    site.run("ovn")
    assert site.run("ovn").results == {site.host.name: "skipped"}


def test_verify_finds_a_closed_database_and_an_uplink_that_is_down(site):
    site.host.sh("ovs-vsctl del-manager; ip link set eth1 down")
    site.run("verify", "-e", "edpm_verify_roles=edpm_ovn", "-e", "edpm_ovn_timeout=5", status=1)
    found = (site.operator.directory / "report.json").read_text()
    site.host.sh("ip link set eth1 up")
    assert site.run("ovn").results == {site.host.name: "changed"}
    assert "Nova cannot reach OVSDB" in found
    assert "eth1 is down" in found


def test_a_new_certificate_restarts_ovn_controller_alone_and_no_ping_is_lost(site):
    site.renew_certificates()
    before = site.host.sh(PIDS).split()
    with guest_witness.pinging(Probe(site.api, site.host), GATEWAY) as pings:
        done = site.run("ovn").json["hosts"][site.host.name]
        site.host.sh("sleep 15")  # Until the old flows have been replaced.
    restarted = [old != new for old, new in zip(before, site.host.sh(PIDS).split(), strict=True)]
    assert (done["restarts"], restarted, pings.lost) == (["ovn-controller.service"], [False, False, True, False], [])


@pytest.mark.parametrize(
    ("role", "variables", "message"),
    [
        ("ovn", {"edpm_ovn_bridge_mappings": ["physnet:br-none"]}, "edpm_ovn_bridge_mappings: this host has no bridge"),
        ("ovn", {"edpm_ovn_encap_ip": "192.0.2.77"}, "edpm_ovn_encap_ip: this host has no address"),
        ("ovn", {"edpm_ovn_bridges": {"br-ex": ["eth0"]}}, "edpm_ovn_bridges: eth0 has the address"),
        ("ovn", {"edpm_ovn_sb_server_port": 6641}, "Correct edpm_ovn_dbs"),
        ("ovn", {"edpm_ovn_chassis_name": "other"}, "edpm_ovn_chassis_name is other, but this host is"),
        ("ovn", {"edpm_ovn_tls_cert_source": "{{ inventory_dir }}/foreign"}, "or edpm_ovn_tls_cert_source"),
        ("neutron_metadata", {"edpm_neutron_metadata_shared_secret": "wrong"}, "refuses the secret"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_bad_input_names_its_variable_and_changes_nothing(site, role, variables, message):
    certificates.Authority("Foreign").write(site.operator.directory / "foreign", site.host)
    before = site.host.sh(STATE)
    assert message in site.run(role, "-e", json.dumps(variables), status=1).json["hosts"][site.host.name]["message"]
    assert site.host.sh(STATE) == before


@pytest.mark.full
def test_a_chassis_that_someone_else_set_up_is_adopted_with_its_name(site):
    host, name = site.host, site.host.sh("cat /etc/openvswitch/system-id.conf")
    host.sh(
        "rm /var/lib/edpm-compute/ovn/chassis.json; ovs-vsctl set Open_vSwitch . external_ids:ovn-cms-options=theirs"
    )
    refusal = site.run("ovn", "--force", status=1).json["hosts"][host.name]["message"]
    assert "ovn-cms-options would change from theirs to enable-chassis-as-gw" in refusal
    done = site.run("ovn", "--force", "-e", "edpm_ovn_adoption_accept=ovn-cms-options").json["hosts"][host.name]
    assert (done["restarts"], host.sh("ovs-vsctl get Open_vSwitch . external_ids:system-id")) == ([], f'"{name}"')


@pytest.mark.full
def test_scale_in_takes_the_chassis_and_the_secrets_away(site):
    site.run("scale_in", "-l", site.host.name)
    wait_for("the chassis to go", lambda: not site.control.sh("ovn-sbctl list Chassis"), 60)
    assert (
        site.host.sh(f"find /etc/edpm-compute /etc/neutron -name tls.key -o -name '*edpm.conf'; {PIDS} | grep -cx 0")
        == "2"
    )
    for role in ROLES:
        site.run(role)
