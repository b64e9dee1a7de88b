"""verify on two deployed machines, one modular and one monolithic: first healthy, then with every fault at once."""

import json

import pytest

from tests.lab.shell import wait_for
from tests.support import certificates, nova_site
from tests.support.verify import kinds, problem, snapshot

pytestmark = pytest.mark.full

PIDS = "systemctl show --value -p MainPID nova-compute virtlogd"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    site = nova_site.Site(lab, [lab.vm(), lab.vm()], tmp_path_factory.mktemp("site"))
    own = site.inventory.with_name("host_vars") / f"{site.hosts[1].name}.json"
    own.parent.mkdir()
    own.write_text(json.dumps({"edpm_libvirt_daemon_mode": "monolithic"}))
    return site


def play(site, playbook, *flags, check=True, **variables):
    variables |= {"edpm_ceph_client_files_source": site.control.ceph_files, "edpm_verify_timeout": 600}
    outcome = site.lab.playbook(playbook, site.inventory, *flags, variables=variables, check=check)
    for telltale in ("k3y", "br0ker", "m1gr@tion", "PRIVATE KEY", "planted-password"):
        assert telltale not in outcome.stdout
    return outcome


def verify(site, monkeypatch, *flags):
    for name, value in site.control.environment().items():
        monkeypatch.setenv(name, value)
    path = site.inventory.with_name("report.json")
    before = [(snapshot(host), host.sh(PIDS)) for host in site.hosts]
    outcome = play(site, "edpm.compute.verify", *flags, check=False, edpm_verify_report=path)
    assert [(snapshot(host), host.sh(PIDS)) for host in site.hosts] == before
    assert set(outcome.changed.values()) == {0}
    return outcome, json.loads(path.read_text())


def test_a_first_deploy_verifies_its_canary_and_bears_a_certificate_near_expiry(site):
    first, second = site.hosts
    output = play(site, "edpm.compute.deploy", edpm_serial=[1, "100%"], edpm_verify_certificate_days=100).stdout
    assert f"{first.name}: The certificate in /etc/pki/libvirt/servercert.pem" in output
    assert f"{second.name}: The certificate" not in output
    assert int(first.sh("journalctl --identifier sudo | grep -c COMMAND=.*BECOME-SUCCESS")) <= 25


def test_a_healthy_pair_has_no_finding(site, monkeypatch):
    outcome, report = verify(site, monkeypatch, "-vvv")
    healthy = {"ok": True, "compared_with": 1, "tried": ["libvirt", "ssh"], "findings": []}
    assert report["hosts"] == {host.name: healthy for host in site.hosts}
    assert outcome.returncode == 0


def test_every_planted_fault_is_reported(site, monkeypatch):
    first, second = site.hosts
    uuid = first.sh("virsh -c qemu:///system capabilities | grep -m1 -oP '(?<=<uuid>)[^<]+'")
    second.sh(
        f"""set -e
        systemctl stop nova-compute
        sed -i '/^host_uuid/d' /etc/libvirt/libvirtd.conf; echo 'host_uuid = "{uuid}"' >> /etc/libvirt/libvirtd.conf
        systemctl restart libvirtd
        cat > /etc/pki/qemu/server-cert.pem
        """,
        input=certificates.Authority().issue(second.fqdn, days=(-1, 5))["tls.crt"],
    )
    first.sh(
        """set -e
        printf '[libvirt]\\ncpu_mode = custom\\ncpu_models = Nehalem\\n' >> /etc/nova/nova-edpm.conf
        printf '[neutron]\\npassword = planted-password\\n' >> /etc/nova/nova-edpm.conf
        mkdir -p /var/lib/edpm-compute/owed
        echo '{"format": 1, "record": {"service": "virtqemud"}}' > /var/lib/edpm-compute/owed/virtqemud.json
        systemctl stop virtproxyd-tls.socket virtproxyd.service
        : > /var/lib/nova/.ssh/authorized_keys
        """
    )
    site.control.sh(f"""mariadb -e "delete from nova_api.host_mappings where host = '{first.fqdn}'" """)
    wait_for("the service to count as down", lambda: site.service(second).state == "down", 600, 10)

    outcome, report = verify(site, monkeypatch)
    assert outcome.failed == sorted(host.name for host in site.hosts)
    expected = {
        first.name: {
            "drift": ["[libvirt] cpu_models", "[neutron] password", "virtproxyd-tls.socket", "authorized_keys"],
            "owed": ["restart virtqemud.service"],
            "daemon": ["TLS socket does not answer"],
            "unmapped": [first.fqdn],
            "cpu": ["custom Nehalem", second.name],
            "uuid": [uuid],
        },
        second.name: {
            "drift": ["/etc/pki/qemu/server-cert.pem"],
            "daemon": ["nova-compute is not running"],
            "service": ["as down"],
            "certificate": ["/etc/pki/qemu/server-cert.pem expires"],
            "cpu": ["host-model"],
            "uuid": [uuid],
            "peer_libvirt": [f"qemu+tls://{first.fqdn}/system"],
            "peer_ssh": ["Permission denied"],
        },
    }
    for host, texts in expected.items():
        assert kinds(report, host) == set(texts), outcome.stdout
        for kind, parts in texts.items():
            assert all(part in problem(report, host, kind) for part in parts), outcome.stdout
