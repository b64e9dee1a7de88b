"""A tenant's instance, with a network and a volume, is the witness of all that an operator does to two hosts.

The hosts have AppArmor and firewalld. Each test leaves them deployed and in service. `-s` shows the figures.
"""

import contextlib
import json
import os
import re
import signal
import uuid

import pytest

from tests.lab.shell import wait_for
from tests.lab.tenant import Instance
from tests.support import disturbance, guest_witness, maintenance, repository, runner, witness, workload
from tests.support.cloud import Cloud, Probe

pytestmark = pytest.mark.full

VIRSH = "virsh -c qemu:///system"
CHANGES = {
    "host": {"edpm_host_kernel_modules": ["nbd", "dummy"]},
    "libvirt": {
        "edpm_libvirt_log_filters_override": {"libvirtd": "2:qemu", "virtqemud": "2:qemu", "virtlogd": "2:util"}
    },
    "ceph_client": {"edpm_ceph_client_exclude_users": []},
    "volumes": {"edpm_multipathd_custom_config_file": "{{ inventory_dir }}/multipath.conf"},
    "ovn": {"edpm_ovn_remote_probe_interval": 90000, "edpm_ovn_ovs_external_ids": {"rack": 'a "7"'}},
    "neutron_metadata": {"edpm_neutron_metadata_config": {"ovs": {"ovsdb_connection_timeout": 300}}},
    "nova": {"edpm_nova_image_cache_max_age": 7},
}


def deploy(site):
    for host in site.hosts:
        workload.cache_ceph_answers(host)
        host.sh("systemctl enable --now firewalld; until firewall-cmd --state; do sleep 1; done")
    site.change("mode", {"edpm_libvirt_daemon_mode": "monolithic"})
    site.run()


def boot(site):
    site.instance = Instance(site.api, "witness", site.hosts[0]).await_login()
    site.volume, site.device = site.instance.attach()


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    site = Cloud(lab, lab.control(cloud=True), [lab.vm(), lab.vm()], tmp_path_factory.mktemp("operator"))
    deploy(site)
    boot(site)
    return site


@contextlib.contextmanager
def witnessed(site, what, *, migrates=False):
    """Yields the instance's host. The pings come from the other one, through a tunnel."""
    instance, host = site.instance, site.host_of(site.instance)
    with (
        guest_witness.writing(instance, site.device, guest_witness.from_ceph(site.control, site.volume)) as writes,
        guest_witness.pinging(Probe(site.api, site.other(host)), instance.fixed_address) as pings,
    ):
        yield host
    print(f"\n{what}: {writes}, {pings}")
    assert (writes.synced > 0, writes.lost) == (True, [])
    if migrates and pings.lost:
        assert pings.lost[-1] - pings.lost[0] < 60 * guest_witness.PINGS_A_SECOND, "these are not of one switch"
    else:
        assert pings.lost == []


def ceph_users(site):
    """Of the instance's root disk, and of its volume."""
    query = f"{VIRSH} dumpxml {site.instance.id} --xpath //disk/auth/@username"
    return [line.split('"')[1] for line in site.host_of(site.instance).sh(query).splitlines()]


def metadata(site):
    return site.instance.sh("wget -q -T 120 -O - http://169.254.169.254/latest/meta-data/local-ipv4")


def test_the_instance_is_confined_and_has_its_disk_and_its_volume_as_two_ceph_users(site):
    host, name = site.host_of(site.instance), site.instance.server().instance_name
    assert [user.rstrip("2") for user in ceph_users(site)] == ["openstack", "cinder"]
    assert "not permitted" in host.run("rbd --id openstack ls volumes").stderr
    assert (
        host.sh(f"cat /proc/$(cat /run/libvirt/qemu/{name}.pid)/attr/current")
        == f"libvirt-{site.instance.id} (enforce)"
    )


def test_a_rerun_takes_two_modules(site):
    with witnessed(site, "a rerun") as host, witness.watching(host) as seen:
        assert set(site.run("--force").results.values()) == {"unchanged"}
    assert (len(seen.modules), set(seen.components)) == (witness.CONVERGED, set(CHANGES))
    site.run("verify")


@pytest.mark.parametrize("role", CHANGES)
def test_a_change_restarts_exactly_what_the_dry_run_said(site, role):
    site.operator.write("multipath.conf", "defaults {\n  find_multipaths yes\n  polling_interval 2\n}\n")
    with witnessed(site, f"a change to {role}") as host:
        site.change(role, CHANGES[role], host)
        said = site.run(role, "--check", "-l", host.name, status=1).json["hosts"][host.name]
        proxies = host.sh("pidof haproxy")
        with disturbance.watching(host) as disturbed:
            done = site.run(role, "-l", host.name).json["hosts"][host.name]
    print(done["restarts"], done["reloads"])
    assert (done["result"], done["restarts"], done["reloads"]) == ("changed", said["restarts"], said["reloads"])
    assert {*said["restarts"], *said["reloads"]} == {unit for unit in disturbed.units if unit.endswith(".service")}
    assert (host.sh("pidof haproxy"), metadata(site)) == (proxies, site.instance.fixed_address)


def test_a_certificate_renewal(site):
    with witnessed(site, "a certificate renewal") as host:
        site.renew_certificates(host)
        done = site.run("-l", host.name).json["hosts"][host.name]
    print(done["restarts"], done["reloads"])
    assert "ovn-controller.service" in done["restarts"]


def test_the_move_to_the_modular_daemons(site):
    with witnessed(site, "the move to the modular daemons") as host:
        assert host.sh("systemctl is-active libvirtd") == "active"
        site.change("mode", {"edpm_libvirt_daemon_mode": "modular"}, host)
        site.run("-l", host.name)
    assert host.sh("systemctl is-active virtqemud.socket") == "active"


def test_a_killed_run(site):
    host = site.host_of(site.instance)
    site.renew_certificates(host)
    site.change("killed", {"edpm_ovn_ofctrl_wait_before_clear": 9000}, host)
    with witnessed(site, "a killed run"):
        run = site.operator.start("run", "ovn", "-l", host.name)
        # The module that the run leaves behind is killed too, between the files and the restart.
        host.sh(
            "cd /var/lib/edpm-compute; until test -e owed/ovn-controller.json; do sleep 0.2; done; "
            'kill -9 $(awk -v file=$(stat -c %i lock) \'$6 ~ ":" file "$" { print $5 }\' /proc/locks)'
        )
        os.killpg(run.pid, signal.SIGKILL)
        runner.finish(run)
        runner.eventually(lambda: not site.operator.processes(), 900)
        assert "ovn-controller.service" in site.run("-l", host.name).json["hosts"][host.name]["restarts"]
    assert host.sh("ls /var/lib/edpm-compute/owed") == ""


def test_an_update_to_a_newer_nova_than_the_control_planes_is_refused(site):
    host = site.hosts[0]
    for name in ("python3-nova", "nova-common", "nova-compute", "nova-compute-qemu"):
        repository.publish(host, name, "2:32.0.0-1")
    refusal = site.run("update", "--check", "-l", host.name, status=1).json["hosts"][host.name]["message"]
    host.sh("rm -r /srv/repository /etc/apt/sources.list.d/repository.list")
    assert "32.0.0-1 may be newer than the control plane's" in refusal, refusal


def test_an_update_of_libvirt_qemu_nova_and_ovn(site, fresh_box):
    repository.repack(fresh_box, "libvirt", "qemu", "nova", "openvswitch", "ovn")
    repository.share(fresh_box, site.hosts)
    with witnessed(site, "an update") as host:
        switch = host.sh("pidof ovs-vswitchd")
        said = site.run("update", "--check", "-l", host.name, status=1).json["hosts"][host.name]
        with disturbance.watching(host) as disturbed:
            outcome = site.run("update")
    for each in site.hosts:
        each.sh("rm /etc/apt/sources.list.d/repository.list")
    done, status = outcome.json["hosts"][host.name], site.operator.call("status", "--json").json["hosts"]
    print(outcome.json["summary"], done["restarts"], done["reloads"])
    assert (said["restarts"], said["reloads"]) == (done["restarts"], done["reloads"])
    # Its package ends ovn-controller without systemd.
    services = {unit for unit in disturbed.units if unit.endswith(".service")} | {"ovn-controller.service"}
    assert ({*done["restarts"], *done["reloads"]}, host.sh("pidof ovs-vswitchd")) == (services, switch)
    for each in site.hosts:
        assert [status[each.name]["versions"][what][-2:] for what in ("libvirt", "qemu", "nova")] == ["+1"] * 3
    assert status[host.name]["old_qemu"] == [site.instance.server().instance_name]


def test_a_reboot_with_live_migration(site):
    with witnessed(site, "a reboot", migrates=True) as host:
        site.run("reboot", "-l", host.name, "-e", "edpm_reboot_strategy=force")
    assert site.host_of(site.instance) is not host
    assert metadata(site) == site.instance.fixed_address


def test_a_drained_host_stays_empty_through_a_deploy_and_a_reboot_and_then_takes_instances_again(site):
    def state():
        return maintenance.service(site.api, host).status, host.sh(f"{VIRSH} list --all --name")

    with witnessed(site, "a drain", migrates=True) as host:
        site.run("drain", "-l", host.name)
    site.run("--force", "-l", host.name)
    assert state() == ("disabled", "")
    site.run("reboot", "-l", host.name, "-e", "edpm_reboot_strategy=force")
    assert state() == ("disabled", "")
    site.run("undrain", "-l", host.name)
    migrate(site)
    assert state() == ("enabled", site.instance.server().instance_name)


def migrate(site):
    """To where the scheduler puts it."""
    source = site.host_of(site.instance)
    site.api.compute.live_migrate_server(site.instance.id, block_migration=False)
    assert site.host_of(site.instance) is not source


def test_a_rotation_to_a_new_ceph_user(site):
    """By the steps of docs/ceph.md."""
    control, secret = site.control, str(uuid.uuid4())
    keyring = control.sh("ceph auth get-or-create client.cinder2 mon 'profile rbd' osd 'profile rbd pool=volumes'")
    with witnessed(site, "a rotation", migrates=True):
        (control.ceph_files / "ceph.client.cinder2.keyring").write_text(f"{keyring}\n")
        pinned = {"edpm_ceph_client_secret_uuids": {"ceph": {"cinder2": secret}}}
        pinned["edpm_ceph_client_primary_user"] = {"ceph": "openstack"}
        site.change("rotation", pinned | {"edpm_ceph_client_retiring_users": ["ceph.client.cinder"]})
        name = site.instance.server().instance_name
        assert name in site.run("rotate_ceph_key").stdout + site.operator.call("logs").stdout
        control.sh(
            f"cat > /etc/ceph/ceph.client.cinder2.keyring; switch-cinder-user cinder2 {secret}", input=f"{keyring}\n"
        )
        migrate(site)
        assert ceph_users(site) == ["openstack", "cinder2"]
        assert name not in site.run("rotate_ceph_key").stdout + site.operator.call("logs").stdout
        (control.ceph_files / "ceph.client.cinder.keyring").unlink()
        site.change("rotation", pinned)
        site.run()
        control.sh("ceph auth rm client.cinder")


def test_an_iscsi_volume_has_two_paths_and_survives_the_loss_of_one(site):
    def paths():
        return sorted(re.findall("active|failed", host.sh("multipathd show paths raw format %t")))

    instance, host = site.instance, site.host_of(site.instance)
    volume, device = instance.attach("iscsi")
    assert paths() == ["active", "active"]
    assert "/dev/dm-" in host.sh(f"{VIRSH} domblklist {instance.id}")
    with guest_witness.writing(instance, device, guest_witness.from_iscsi(site.control, volume)) as writes:
        # Each in turn, since only one may be in use.
        for port in (3260, 3261):
            host.sh(
                f"nft 'table inet cut {{ chain o {{ type filter hook output priority 0; tcp dport {port} drop; }}; }}'"
            )
            wait_for("the path to fail", lambda: paths() == ["active", "failed"], 300, 3)
            host.sh("sleep 10; nft delete table inet cut")
            wait_for("the path to return", lambda: paths() == ["active", "active"], 300, 3)
    print(f"\nthe loss of a path: {writes}")
    assert (writes.synced > 20, writes.lost) == (True, [])
    site.api.compute.delete_volume_attachment(instance.id, volume)
    wait_for("the detachment", lambda: site.api.block_storage.get_volume(volume).status == "available", 600, 3)
    assert paths() == []


def test_verify_finds_two_hosts_with_one_initiator_name(site):
    first, second = site.hosts
    file, report = "/etc/iscsi/initiatorname.iscsi", site.operator.directory / "report.json"
    own = second.sh(f"cat {file}")
    second.sh(f"cat > {file}", input=first.sh(f"cat {file}"))
    site.run("verify", "-e", "edpm_verify_roles=edpm_volumes", status=1)
    found = {
        name: [each["kind"] for each in host["findings"]]
        for name, host in json.loads(report.read_text())["hosts"].items()
    }
    assert found == {first.name: ["duplicate"], second.name: ["drift", "duplicate"]}
    site.run("volumes")
    assert second.sh(f"cat {file}") == own
