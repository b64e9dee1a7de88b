"""Two machines with TLS and Ceph, one of them monolithic, are verified, put to work, rebooted and removed.

Each test leaves them deployed and in service.
"""

import json
import os
import signal
from types import SimpleNamespace

import pytest

from tests.lab.shell import wait_for
from tests.support import cells, certificates, fake_computes, guests, maintenance, nova, runner, workload
from tests.support.maintenance import placed, traces
from tests.support.verify import kinds, problem, snapshot

pytestmark = pytest.mark.full

BOOTS = "journalctl --list-boots --quiet | wc -l"
PIDS = "systemctl show --value -p MainPID nova-compute virtlogd"
PLACES = "/etc/nova /etc/ceph /etc/libvirt /etc/pki /var/lib/nova/.ssh /var/lib/edpm-compute"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    control, hosts = lab.control(), [lab.vm(), lab.vm()]
    operator, authority = runner.Site(tmp_path_factory.mktemp("operator")), certificates.Authority()
    operator.environment |= control.environment()
    for host in hosts:
        authority.write(operator.directory / "certificates", host)
        workload.cache_ceph_answers(host)
    keys = (f"{host.fqdn},{host.address} {host.sh('cat /etc/ssh/ssh_host_ed25519_key.pub')}\n" for host in hosts)
    variables = {
        **certificates.tls_variables(operator.directory / "certificates"),
        "edpm_serial": ["100%"],
        # Nova finds the lab's emulated CPU incompatible with itself.
        "edpm_nova_config": {"workarounds": {"skip_cpu_compare_on_dest": True}},
        "edpm_nova_ssh_private_key": str(operator.write("key", nova.ssh_key()[0])),
        "edpm_nova_ssh_known_hosts": str(operator.write("known_hosts", "".join(keys))),
        "edpm_reboot_timeout": 2400,
        "edpm_verify_timeout": 600,
        "edpm_verify_report": "report.json",
    }
    own = {hosts[1].name: {"edpm_libvirt_daemon_mode": "monolithic"}}
    operator.write(
        "hosts.yml", runner.inventory_of(lab, hosts, control=control, variables=variables, host_variables=own)
    )
    site = SimpleNamespace(control=control, cloud=control.cloud(), hosts=hosts, operator=operator)
    run(site, "deploy")
    site.zone = fake_computes.fence_in(site.cloud, hosts)
    yield site
    for host in hosts:
        lab.release(host)
        control.forget(host)
    site.cloud.compute.delete_aggregate(site.zone)


def run(site, *words, status=0):
    outcome = site.operator.run(*words)
    assert outcome.status == status, outcome.stdout[-4000:] + outcome.stderr[-4000:]
    return outcome


def ansible(site, playbook, *words):
    environment = {"ANSIBLE_PIPELINING": "1"}
    outcome = site.operator.call(f"edpm.compute.{playbook}", *words, program="ansible-playbook", env=environment)
    for telltale in ("lab-password", "m1gr@tion", "PRIVATE KEY", "planted-password"):
        assert telltale not in outcome.stdout + outcome.stderr
    return outcome


def verify(site, *words):
    before = [(snapshot(host), host.sh(PIDS)) for host in site.hosts]
    outcome = ansible(site, "verify", "-vvv", *words)
    assert [(snapshot(host), host.sh(PIDS)) for host in site.hosts] == before
    assert "changed: [" not in outcome.stdout
    return outcome.status, json.loads((site.operator.directory / "report.json").read_text())


def boot(site, name, host, *actions):
    server = maintenance.launch(site.cloud, name, host, site.zone.name)
    maintenance.prepare(site.cloud, server, host, *actions)
    return server


def kill_when(site, words, what, condition):
    process = site.operator.start(*words, program="ansible-playbook", env={"ANSIBLE_PIPELINING": "1"})

    def reached():
        assert process.poll() is None, runner.finish(process).stdout[-6000:]
        return condition()

    try:
        wait_for(what, reached, 2400, 0.5)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def credentials(site, host):
    """The files that hold a password, a private key or a Ceph key."""
    key = site.control.sh("ceph-authtool --print-key -n client.openstack /etc/ceph/ceph.client.openstack.keyring")
    words = f"lab-password\nPRIVATE KEY\n{key}\n{certificates.tls_variables('')['edpm_libvirt_password']}\n"
    return host.sh(f"grep -rlFf - {PLACES}; ls /etc/libvirt/passwd.db || true", input=words).split()


def test_a_healthy_pair_has_no_finding_and_a_canary_bears_a_certificate_near_expiry(site):
    first, second = site.hosts
    status, report = verify(site)
    healthy = {"ok": True, "compared_with": 1, "tried": ["libvirt", "ssh"], "findings": []}
    assert (report["hosts"], status) == ({host.name: healthy for host in site.hosts}, 0)

    outcome = ansible(site, "libvirt", "-e", "edpm_serial=1", "-e", "edpm_verify_certificate_days=100")
    assert outcome.status == 0, outcome.stdout
    assert f"{first.name}: The certificate in /etc/pki/libvirt/servercert.pem" in outcome.stderr
    assert f"{second.name}: The certificate" not in outcome.stderr


@pytest.fixture
def restored(site):
    """The machines, and the first one's mapping, are put back afterwards."""
    first, restores = site.hosts[0], [host.snapshot() for host in site.hosts]
    yield site.hosts
    for restore in restores:
        restore()
    cells.sql(site.control, f"update nova_cell1.compute_nodes set mapped = 0 where host = '{first.fqdn}'")
    site.control.sh("nova-manage cell_v2 discover_hosts || nova-manage cell_v2 discover_hosts")
    for host in site.hosts:
        wait_for("the service", lambda host=host: maintenance.service(site.cloud, host).state == "up", 600, 2)


def test_verify_reports_every_planted_fault(site, restored):
    first, second = restored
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
        printf '[neutron]\\npassword = planted-password\\n' >> /etc/nova/nova-edpm.conf
        printf '[libvirt]\\ncpu_mode = custom\\ncpu_models = Nehalem\\n' >> /etc/nova/nova-edpm.conf
        mkdir -p /var/lib/edpm-compute/owed
        echo '{"format": 1, "record": {"service": "virtqemud"}}' > /var/lib/edpm-compute/owed/virtqemud.json
        systemctl stop virtproxyd-tls.socket virtproxyd.service
        sed -i 's/^[^# ]*,//' /var/lib/nova/.ssh/edpm_known_hosts
        : > /var/lib/nova/.ssh/authorized_keys
        """
    )
    long_ago = "last_seen_up = '2020-01-01', updated_at = '2020-01-01'"
    cells.sql(site.control, f"update nova_cell1.services set {long_ago} where host = '{second.fqdn}'")
    cells.sql(site.control, f"delete from nova_api.host_mappings where host = '{first.fqdn}'")

    # Only with local disks does Nova fetch an image from a peer, by its name.
    status, report = verify(site, "-e", "edpm_nova_images_type=qcow2")
    assert status
    expected = {
        first.name: {
            "drift": ["[libvirt] cpu_mode", "[neutron] password", "virtproxyd-tls.socket", "authorized_keys"],
            "owed": ["restart virtqemud.service"],
            "daemon": ["TLS socket does not answer"],
            "peer_ssh": [f"has left Glance cannot reach {second.name} at {second.fqdn}: Host key"],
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
    shown = json.dumps(report, indent=1)
    for host, texts in expected.items():
        assert kinds(report, host) == set(texts), shown
        for kind, parts in texts.items():
            assert all(part in problem(report, host, kind) for part in parts), shown


def test_a_forced_reboot_that_is_killed_while_the_host_is_down_is_finished_and_not_repeated(site):
    host, other = site.hosts
    server, console, planned = (
        boot(site, "traveller", host),
        host.directory / "console",
        site.operator.plan().json["hosts"],
    )
    assert "rbd" in host.sh(f"{guests.VIRSH} dumpxml {server}")
    host.sh("touch /run/reboot-required")
    outcome = run(site, "reboot", "--check", status=1)
    assert outcome.results == {host.name: "changed", other.name: "unchanged"}
    assert "would live-migrate 'traveller'" in site.operator.call("logs", outcome.json["run_id"]).stdout
    assert maintenance.service(site.cloud, host).status == "enabled"

    words, boots = ("--limit", host.name, "-e", "edpm_reboot_strategy=force"), int(host.sh(BOOTS))
    kill_when(
        site, ("edpm.compute.reboot", *words), "the reboot", lambda: b"reboot: Restarting" in console.read_bytes()
    )
    assert placed(site.cloud, server) == ("ACTIVE", other.fqdn)
    assert maintenance.service(site.cloud, host).status == "disabled"

    assert run(site, "reboot", *words).results == {host.name: "changed"}
    assert int(host.sh(BOOTS)) == boots + 1
    service = maintenance.service(site.cloud, host)
    assert (service.status, service.state) == ("enabled", "up")
    assert list(guests.states(other).values()) == ["running"]
    assert site.operator.plan().json["hosts"] == planned
    maintenance.delete(site.cloud, server)


def test_two_hosts_reboot_at_once_and_their_instances_shut_down_gracefully_and_start_again(site):
    servers = {host: boot(site, f"resident-{host.name}", host) for host in site.hosts}
    boots = [int(host.sh(BOOTS)) + 1 for host in site.hosts]
    settings = ("edpm_reboot_strategy=force", "edpm_reboot_serial=2", "edpm_reboot_shutdown_guests=true")
    outcome = run(site, "reboot", "-e", " ".join(settings))
    assert outcome.results == {host.name: "changed" for host in site.hosts}
    assert [int(host.sh(BOOTS)) for host in site.hosts] == boots
    log = site.operator.call("logs", outcome.json["run_id"]).stdout
    assert log.rindex(": rebooting") < log.index("Wait for nova-compute")
    for host, server in servers.items():
        assert f"shut down 'resident-{host.name}'" in log
        # Only a guest that powers itself off gives this reason.
        name = site.cloud.compute.get_server(server).instance_name
        assert "shutting down, reason=shutdown" in host.sh(f"cat /var/log/libvirt/qemu/{name}.log")
        assert placed(site.cloud, server) == ("ACTIVE", host.fqdn)
        assert maintenance.service(site.cloud, host).status == "enabled"
    maintenance.delete(site.cloud, *servers.values())


def test_twenty_instances_live_their_lives_while_restarts_of_nova_roll_over_both_hosts(site):
    def started():
        return [host.sh("systemctl show --value -p InvocationID nova-compute") for host in site.hosts]

    rolls = 0
    with workload.running(site.cloud, site.zone.name, instances=20) as lives:
        while not all(life.done() for life in lives):
            rolls, before = rolls + 1, started()
            site.operator.write("group_vars/compute.yml", {"edpm_nova_image_cache_max_age": rolls})
            run(site, "nova", "-e", "edpm_serial=1 edpm_verify_canary=false edpm_nova_migration_wait=1800")
            assert not {*before} & {*started()}
    assert [life.result() for life in lives] == [None] * 20
    assert rolls > 1, "the first restarts should have come while instances were still at work"


def test_a_killed_scale_in_is_finished_and_leaves_no_trace_and_the_machine_can_come_back(site):
    host, other = site.hosts
    assert len(credentials(site, host)) >= 10
    stopped = boot(site, "sleeper", host, "os-stop")
    words = ("edpm.compute.scale_in", "--limit", host.name, "-e", "edpm_scale_in_drain=true")
    kill_when(site, words, "the deletion", lambda: not list(site.cloud.compute.services(host=host.fqdn)))
    assert credentials(site, host)
    assert placed(site.cloud, stopped) == ("SHUTOFF", other.fqdn)
    assert (guests.states(host), list(guests.states(other).values())) == ({}, ["shut off"])
    maintenance.delete(site.cloud, stopped)

    assert run(site, "scale_in", "--limit", host.name).results == {host.name: "changed"}
    assert (traces(site.control, host), credentials(site, host)) == (set(), [])
    assert host.sh(f"{guests.VIRSH} secret-list; systemctl is-enabled nova-compute || true") == "disabled"
    assert list(site.operator.call("status", "--json").json["hosts"]) == [other.name]

    run(site, "deploy")
    site.cloud.compute.add_host_to_aggregate(site.zone, host.fqdn)
    server = boot(site, "newcomer", host)
    assert list(guests.states(host).values()) == ["running"]
    maintenance.delete(site.cloud, server)
