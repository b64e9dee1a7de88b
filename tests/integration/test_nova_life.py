"""One story on two machines: deploy, migrate, make mistakes, and move one of them into a container."""

import pytest

from tests.support import container, nova
from tests.support.nova_site import ZONE, Site

pytestmark = pytest.mark.full

CONTAINER_UNIT = "edpm_nova_compute"
IN_CONTAINER = {
    "deployment": "container",
    "compute_image": container.IMAGE,
    "providers": [],
    "extra_bind_mounts": [{"src": "/srv/50% extra", "dest": "/extra"}],
}


def pid(host, unit="nova-compute"):
    return int(host.sh(f"systemctl show --property=MainPID --value {unit}"))


def guest_pid(host, server):
    return int(host.sh(f"cat /run/libvirt/qemu/{server.instance_name}.pid"))


def config(host):
    return host.sh(f"cat {nova.CONFIG}")


def test_the_life_of_two_hosts(lab, tmp_path):
    first, second = lab.vm(), lab.vm(disks=[container.disk()])
    site = Site(lab, [first, second], tmp_path)
    both_hosts_come_up_in_their_zone_with_their_traits(site)
    status_and_zone_change_with_no_restart(site, first)
    the_migration_key_does_nothing_else(first, second)
    server = site.control.boot("traveller", host=first)
    an_instance_live_migrates_over_tls(site, second, server)
    a_restart_waits_for_a_cold_migration(site, first, second, server)
    a_wrong_broker_password_is_rolled_back(site, first, server)
    a_host_moves_into_a_container(site, second)
    site.cold_migrate(server, second)
    a_new_image_that_does_not_come_up_is_rolled_back(site, second, server)
    site.cold_migrate(server, first)
    a_host_can_be_deployed_but_off(site, first, server)


def both_hosts_come_up_in_their_zone_with_their_traits(site):
    site.lab.playbook("edpm.compute.deploy", site.inventory)
    for host in site.hosts:
        service = site.service(host)
        assert (service.state, service.status, service.availability_zone) == ("up", "enabled", ZONE)
        provider = host.sh("cat /var/lib/nova/compute_id")
        traits = site.cloud.placement.get(f"/resource_providers/{provider}/traits", microversion="1.6").json()
        assert "CUSTOM_AWKWARD" in traits["traits"]
        assert host.sh(f"ps -o user= -p {pid(host)}") == "nova"
        assert host.sh("systemctl show --value -p Restart -p TimeoutStopUSec nova-compute") == "always\n3min 20s"
        assert host.run("journalctl -o cat | cat - /var/log/nova/*.log | grep -e k3y -e br0ker").stdout == ""


def status_and_zone_change_with_no_restart(site, host):
    before = list(map(pid, site.hosts))
    site.play(host, schedulable=False, availability_zone="")
    service = site.service(host)
    assert (service.status, service.availability_zone) == ("disabled", "nova")
    assert site.play(None).changed == {each.name: int(each is host) for each in site.hosts}
    service = site.service(host)
    assert (service.status, service.availability_zone, list(map(pid, site.hosts))) == ("enabled", ZONE, before)


def the_migration_key_does_nothing_else(first, second):
    def as_nova(command):
        return first.run(f"runuser -u nova -- ssh {second.address} {command}")

    # Without PAM, sshd would refuse the account as the package leaves it.
    second.sh("echo UsePAM no > /etc/ssh/sshd_config.d/pam.conf; systemctl restart ssh")
    assert as_nova("mkdir -p /var/lib/nova/instances/allowed").returncode == 0
    second.sh("rm /etc/ssh/sshd_config.d/pam.conf; systemctl restart ssh")
    assert "This key only copies instances' files" in as_nova("touch /var/lib/nova/outside").stderr
    assert second.sh("rmdir /var/lib/nova/instances/allowed; ls /var/lib/nova").count("outside") == 0


def an_instance_live_migrates_over_tls(site, target, server):
    site.act(server, {"os-migrateLive": {"host": target.fqdn, "block_migration": "auto"}})
    moved = site.settled(server)
    assert (moved.status, moved.compute_host) == ("ACTIVE", target.fqdn), site.errors()
    assert "-incoming" in target.sh(f"cat /proc/{guest_pid(target, server)}/cmdline")
    assert "live_migration_with_native_tls = true" in config(target)
    assert ":16509" not in target.sh("ss -ltn")


def a_restart_waits_for_a_cold_migration(site, target, source, server):
    hold = 'while [ "$USER" = nova ] && [ -e /etc/ssh/sshrc ]; do sleep 2; done </dev/null\n'
    target.sh("cat > /etc/ssh/sshrc", input=hold)
    before = pid(source), config(source)
    site.act(server, {"migrate": {"host": target.fqdn}})
    assert f"would break the migration of {server.id}" in site.refusal(source, debug=True, migration_wait=0)
    assert (pid(source), config(source)) == before
    target.sh("rm /etc/ssh/sshrc")
    site.finish_cold_migration(server, target)


def a_wrong_broker_password_is_rolled_back(site, host, server):
    before = config(host), guest_pid(host, server)
    output = site.refusal(host, rabbit_password="not-the-password")
    assert "ACCESS_REFUSED" in output
    assert "The last good configuration is back" in output
    assert "not-the-password" not in output
    assert (config(host), guest_pid(host, server), site.service(host).state) == (*before, "up")


def a_host_moves_into_a_container(site, host):
    container.install(host)
    identity = host.sh("cat /var/lib/nova/compute_id; mkdir -p '/srv/50% extra'; echo hello > '/srv/50% extra/file'")
    assert "number 64060 on this host and 42436 in the image" in site.refusal(host, **IN_CONTAINER)
    host.sh("userdel --force nova; touch /etc/ssh/ssh_known_hosts")
    site.play(host, **IN_CONTAINER)
    assert (pid(host), host.sh("cat /var/lib/nova/compute_id")) == (0, identity)
    assert host.sh("stat -c %u /var/lib/nova/compute_id /var/lib/nova/instances").split() == ["42436"] * 2
    host.sh("echo '#replaced' > /etc/ssh/new; mv /etc/ssh/new /etc/ssh/ssh_known_hosts")
    inside = "cat /extra/file; id -u; cat $(ssh -G peer | grep ^globalknownhostsfile | cut -d\\  -f3)"
    assert host.sh(f"podman exec nova_compute sh -c '{inside}'").split() == ["hello", "42436", "#replaced"]
    assert host.sh("find /etc/nova/edpm/providers -type f") == ""


def a_new_image_that_does_not_come_up_is_rolled_back(site, host, server):
    before = host.sh(f"cat /etc/systemd/system/{CONTAINER_UNIT}.service {nova.CONFIG}"), guest_pid(host, server)
    output = site.refusal(host, **IN_CONTAINER | {"compute_image": container.NEXT_IMAGE, "rabbit_password": "wrong"})
    assert "The last good configuration is back" in output
    assert (
        host.sh(f"cat /etc/systemd/system/{CONTAINER_UNIT}.service {nova.CONFIG}"),
        guest_pid(host, server),
    ) == before
    running = pid(host, CONTAINER_UNIT)
    assert site.play(host, **IN_CONTAINER).changed[host.name] == 0
    assert pid(host, CONTAINER_UNIT) == running != 0


def a_host_can_be_deployed_but_off(site, host, server):
    guest = guest_pid(host, server)
    site.play(host, enabled=False)
    assert (pid(host), host.run("systemctl is-enabled nova-compute").stdout.strip()) == (0, "disabled")
    assert guest_pid(host, server) == guest
