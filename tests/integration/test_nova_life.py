"""One story on two machines: deploy, migrate, make mistakes, and move one of them into a container."""

import re

import pytest

from tests.lab.shell import wait_for
from tests.support import container, nova
from tests.support.nova_site import ZONE, Site

pytestmark = pytest.mark.full

CONTAINER_UNIT = "edpm_nova_compute"
IN_CONTAINER = {"deployment": "container", "compute_image": container.IMAGE}
NO_SSH = {"ssh_private_key": "", "ssh_host_ca": ""}


def pid(host, unit="nova-compute"):
    return int(host.sh(f"systemctl show --property=MainPID --value {unit}"))


def guest_pid(host, server):
    return int(host.sh(f"cat /run/libvirt/qemu/{server.instance_name}.pid"))


def config(host):
    return host.sh(f"cat {nova.CONFIG}")


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    return Site(lab, [lab.vm(), lab.vm(disks=[container.disk()])], tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def first(site):
    return site.hosts[0]


@pytest.fixture(scope="module")
def second(site):
    return site.hosts[1]


@pytest.fixture(scope="module")
def server(site, first):
    return site.control.boot("traveller", host=first)


def test_both_hosts_come_up_in_their_zone_with_their_traits(lab, site):
    lab.playbook("edpm.compute.deploy", site.inventory)
    for host in site.hosts:
        service = site.service(host)
        assert (service.state, service.status, service.availability_zone) == ("up", "enabled", ZONE)
        provider = host.sh("cat /var/lib/nova/compute_id")
        traits = site.cloud.placement.get(f"/resource_providers/{provider}/traits", microversion="1.6").json()
        assert "CUSTOM_AWKWARD" in traits["traits"]
        assert host.sh(f"ps -o user= -p {pid(host)}") == "nova"
        assert host.run("journalctl -o cat | cat - /var/log/nova/*.log | grep -e k3y -e br0ker").stdout == ""


def test_a_second_run_asks_the_control_plane_once_for_both(site):
    before = list(map(pid, site.hosts))
    outcome = site.play(None)
    assert set(outcome.changed.values()) == {0}
    batch, own = re.split(r"TASK \[.*Look into a service.*", outcome.stdout.partition("about the batch")[2])
    assert batch.count("ok: [") == 1
    assert own.partition("TASK")[0].count("skipping: [") == 2
    assert list(map(pid, site.hosts)) == before


def test_an_instance_live_migrates_over_tls(site, second, server):
    site.act(server, {"os-migrateLive": {"host": second.fqdn, "block_migration": "auto"}})
    moved = site.settled(server)
    assert (moved.status, moved.compute_host) == ("ACTIVE", second.fqdn), site.errors()
    assert "-incoming" in second.sh(f"cat /proc/{guest_pid(second, server)}/cmdline")
    assert "live_migration_with_native_tls = true" in config(second)
    assert ":16509" not in second.sh("ss -ltn")


def test_a_restart_waits_for_a_cold_migration(site, first, second, server):
    first.sh(
        "cat > /etc/ssh/sshrc", input='while [ "$USER" = nova ] && [ -e /etc/ssh/sshrc ]; do sleep 2; done </dev/null\n'
    )
    before = pid(second), config(second)
    try:
        site.act(server, {"migrate": {"host": first.fqdn}})
        output = site.refusal(second, debug=True, migration_wait=5)
    finally:
        first.sh("rm /etc/ssh/sshrc")
    assert f"would break the migration of {server.id}" in output
    assert (pid(second), config(second)) == before
    site.finish_cold_migration(server, first)
    assert guest_pid(first, server)


def test_the_migration_key_does_nothing_else(first, second):
    def as_nova(command):
        return first.run(f"runuser -u nova -- ssh {second.address} {command}")

    assert as_nova("mkdir -p /var/lib/nova/instances/allowed").returncode == 0
    for command in ("id", "touch /var/lib/nova/outside"):
        assert "This key only copies instances' files" in as_nova(command).stderr
    assert second.sh("rmdir /var/lib/nova/instances/allowed; ls /var/lib/nova").count("outside") == 0


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"config": {"libvirt": {"cpu_mdoe": "none"}}}, "The nearest is [libvirt] cpu_mode."),
        ({"password": "wrong"}, "refuses the user awkward"),
        ({"canonical_hostname": "renamed.example.com"}, "not renamed.example.com"),
    ],
    ids=["option", "keystone", "name"],
)
def test_a_mistake_is_refused_while_the_service_runs_on(site, first, variables, message):
    before = pid(first), config(first)
    assert message in site.refusal(first, **variables)
    assert (pid(first), config(first)) == before


def test_a_wrong_broker_password_is_rolled_back(site, first, server):
    before = config(first), guest_pid(first, server)
    output = site.refusal(first, rabbit_password="not-the-password")
    assert "ACCESS_REFUSED" in output
    assert "The last good configuration is back" in output
    assert "not-the-password" not in output
    assert (config(first), guest_pid(first, server)) == before
    assert site.service(first).state == "up"


def test_status_and_zone_change_with_no_restart(site, second):
    before = pid(second)
    site.play(second, schedulable=False, availability_zone="")
    service = site.service(second)
    assert (service.status, service.availability_zone) == ("disabled", "nova")
    site.play(second)
    service = site.service(second)
    assert (service.status, service.availability_zone, pid(second)) == ("enabled", ZONE, before)


def test_check_mode_shows_a_change_and_makes_none(site, first):
    before = pid(first), config(first)
    outcome = site.play(first, "--check", "--diff", report_interval=7, rabbit_password="another-br0ker")
    assert "+[DEFAULT] report_interval = 7" in outcome.stdout
    assert (outcome.changed[first.name], pid(first), config(first)) == (1, *before)


def test_an_instance_boots_on_a_host_in_container_mode(site, second):
    container.install(second)
    identity = second.sh("cat /var/lib/nova/compute_id; mkdir -p '/srv/50% extra'; echo hello > '/srv/50% extra/file'")
    mounts = [{"src": "/srv/50% extra", "dest": "/extra"}]
    site.play(second, **IN_CONTAINER, **NO_SSH, providers=[], extra_bind_mounts=mounts)
    assert pid(second) == 0
    assert second.sh("cat /var/lib/nova/compute_id") == identity
    assert second.sh("stat -c %u /var/lib/nova/compute_id /var/lib/nova/instances").split() == ["42436"] * 2
    assert second.sh("podman exec nova_compute sh -c 'cat /extra/file; id -u'").split() == ["hello", "42436"]
    assert second.sh("find /etc/nova/edpm/providers /var/lib/nova/.ssh -type f") == ""
    assert guest_pid(second, site.control.boot("contained", host=second))


def test_an_instance_cold_migrates_into_the_container(site, second, server):
    assert "number 64060 on this host and 42436 in the image" in site.refusal(second, **IN_CONTAINER)
    second.sh("userdel nova")
    site.play(second, **IN_CONTAINER)
    site.act(server, {"migrate": {"host": second.fqdn}})
    site.finish_cold_migration(server, second)


def test_the_container_restarts_only_for_a_new_image(site, second, server):
    before, guest = pid(second, CONTAINER_UNIT), guest_pid(second, server)
    assert site.play(second, **IN_CONTAINER).changed[second.name] == 0
    assert pid(second, CONTAINER_UNIT) == before
    site.play(second, deployment="container", compute_image=container.NEXT_IMAGE)
    assert pid(second, CONTAINER_UNIT) not in (0, before)
    assert guest_pid(second, server) == guest


def test_an_instance_cold_migrates_out_of_the_container(site, first, server):
    site.act(server, {"migrate": {"host": first.fqdn}})
    site.finish_cold_migration(server, first)


def test_a_service_that_the_control_plane_sees_as_down_fails_its_host(site, first):
    site.cloud.compute.update_service_forced_down(site.service(first), forced=True)
    wait_for("the service to be down", lambda: site.service(first).state == "down", 60, 2)
    assert "forced down" in site.refusal(first)


def test_a_host_can_be_deployed_but_off(site, first, server):
    guest = guest_pid(first, server)
    site.play(first, enabled=False)
    assert (pid(first), first.run("systemctl is-enabled nova-compute").stdout.strip()) == (0, "disabled")
    assert guest_pid(first, server) == guest
    assert site.play(first, enabled=False).changed[first.name] == 0
