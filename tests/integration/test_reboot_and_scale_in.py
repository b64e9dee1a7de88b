"""Two machines with TLS and Ceph are rebooted, removed and deployed again. The tests are one story, in order."""

import os
import signal
from types import SimpleNamespace

import pytest

from tests.lab.shell import wait_for
from tests.support import certificates, fake_computes, guests, maintenance, nova, runner
from tests.support.maintenance import standing, traces

pytestmark = pytest.mark.full

BOOTS = "journalctl --list-boots --quiet | wc -l"
PLACES = "/etc/nova /etc/ceph /etc/libvirt /etc/pki /var/lib/nova/.ssh /var/lib/edpm-compute"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    control, hosts = lab.control(), [lab.vm(), lab.vm()]
    operator, authority = runner.Site(tmp_path_factory.mktemp("operator")), certificates.Authority()
    operator.environment |= control.environment()
    for host in hosts:
        authority.write(operator.folder / "certificates", host)
    variables = {
        **certificates.tls_variables(operator.folder / "certificates"),
        "edpm_serial": ["100%"],
        # Nova finds the lab's emulated CPU incompatible with itself.
        "edpm_nova_config": {"workarounds": {"skip_cpu_compare_on_dest": True}},
        "edpm_nova_ssh_private_key": str(operator.write("key", nova.ssh_key()[0])),
        "edpm_reboot_timeout": 2400,
    }
    operator.write("hosts.yml", runner.inventory_of(lab, hosts, control=control, variables=variables))
    site = SimpleNamespace(
        control=control, cloud=control.cloud(), one=hosts[0], two=hosts[1], operator=operator, zone=None
    )
    yield site
    for host in hosts:
        control.forget(host)
    if site.zone:
        site.cloud.compute.delete_aggregate(site.zone)


def run(site, *words, status=0):
    outcome = site.operator.run(*words)
    assert outcome.status == status, outcome.stdout[-4000:] + outcome.stderr[-4000:]
    return outcome


def kill_when(site, words, what, condition):
    process = site.operator.start(*words, program="ansible-playbook")

    def reached():
        assert process.poll() is None, runner.finish(process).stdout[-6000:]
        return condition()

    try:
        wait_for(what, reached, 2400, 2)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def credentials(site, host):
    """The files that hold a password, a private key or a Ceph key."""
    key = site.control.sh("ceph-authtool --print-key -n client.openstack /etc/ceph/ceph.client.openstack.keyring")
    words = f"lab-password\nPRIVATE KEY\n{key}\n{certificates.tls_variables('')['edpm_libvirt_password']}\n"
    return host.sh(f"grep -rlFf - {PLACES}; ls /etc/libvirt/passwd.db || true", input=words).split()


def test_an_instance_boots_with_its_disk_in_ceph(site):
    run(site, "deploy")
    site.zone = fake_computes.fence_in(site.cloud, [site.one, site.two])
    site.server = maintenance.boot(site.cloud, "traveller", site.one, site.zone.name)
    assert "rbd" in site.one.sh(f"{guests.VIRSH} dumpxml {site.server}")


def test_check_mode_names_the_host_and_its_instance(site):
    site.one.sh("touch /run/reboot-required")
    outcome = run(site, "reboot", "--check", status=1)
    assert outcome.results == {site.one.name: "changed", site.two.name: "unchanged"}
    assert "would live-migrate 'traveller'" in site.operator.call("logs", outcome.json["run_id"]).stdout
    assert maintenance.service(site.cloud, site.one).status == "enabled"


def test_a_forced_reboot_that_is_killed_while_the_host_is_down_is_finished_and_not_repeated(site):
    host, console, planned = site.one, site.one.folder / "console", site.operator.plan().json["hosts"]
    words, boots = ("--limit", host.name, "-e", "edpm_reboot_strategy=force"), int(host.sh(BOOTS))
    kill_when(
        site, ("edpm.compute.reboot", *words), "the reboot", lambda: b"reboot: Restarting" in console.read_bytes()
    )
    assert standing(site.cloud, site.server) == ("ACTIVE", site.two.fqdn)
    assert maintenance.service(site.cloud, host).status == "disabled"

    assert run(site, "reboot", *words).results == {host.name: "changed"}
    assert int(host.sh(BOOTS)) == boots + 1
    service = maintenance.service(site.cloud, host)
    assert (service.status, service.state) == ("enabled", "up")
    assert standing(site.cloud, site.server) == ("ACTIVE", site.two.fqdn)
    assert list(guests.states(site.two).values()) == ["running"]
    assert site.operator.plan().json["hosts"] == planned


def test_a_killed_scale_in_is_finished_and_leaves_no_trace_and_no_credential(site):
    host = site.one
    assert len(credentials(site, host)) >= 10
    words = ("edpm.compute.scale_in", "--limit", host.name)
    kill_when(site, words, "the deletion", lambda: not list(site.cloud.compute.services(host=host.fqdn)))
    assert credentials(site, host)

    assert run(site, "scale_in", "--limit", host.name).results == {host.name: "changed"}
    assert (traces(site.control, host), credentials(site, host)) == (set(), [])
    assert host.sh(f"{guests.VIRSH} secret-list; systemctl is-enabled nova-compute || true") == "disabled"
    assert list(site.operator.call("status", "--json").json["hosts"]) == [site.two.name]


def test_the_same_machine_and_a_new_one_of_a_removed_name_deploy_and_boot_instances(site):
    maintenance.delete(site.cloud, site.server)
    run(site, "scale_in", "--limit", site.two.name)
    assert traces(site.control, site.two) == set()
    site.two.start()  # The lab's own way to a fresh machine would clear Nova's tables first.
    run(site, "deploy")
    for host in (site.one, site.two):
        server = site.control.boot("newcomer", host)
        assert list(guests.states(host).values()) == ["running"]
        maintenance.delete(site.cloud, server.id)
