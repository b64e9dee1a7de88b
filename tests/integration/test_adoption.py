"""One story: a machine that was set up by hand, with a running instance, is adopted in spite of two killed runs."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from tests.lab.settings import PASSWORD
from tests.lab.shell import wait_for
from tests.support import hand_made, nova
from tests.support.hand_made import KEEPING, KEYRING, QUADLET, SECRET_UUID, STATE
from tests.support.libvirt_host import pending, pids, show

pytestmark = pytest.mark.full

DEPLOY = "edpm.compute.deploy"
RECORDS = "/var/lib/edpm-compute"
REPLACED = ("/etc/libvirt/qemu.conf", "/etc/libvirt/libvirtd.conf", "/etc/ceph/ceph.conf", KEYRING, QUADLET)
# Ends the module on the host as a power cut would, once it has begun to put Nova's files in place.
KILL_THE_MODULE = f"""
    timeout 2400 sh -c 'until [ -e {nova.CONFIG} ]; do sleep 1; done' &&
    kill -KILL $(awk -v inode=$(stat -c %i {RECORDS}/lock) '$6 ~ ":" inode "$" {{print $5}}' /proc/locks)
"""


@pytest.fixture
def site(lab):
    control, host = lab.control(), lab.vm("stock")
    hand_made.set_up(host, control)
    inventory = lab.inventory([host], control=control)
    lab.playbook("edpm.compute.cells", inventory)
    site = SimpleNamespace(control=control, host=host, inventory=inventory, server=control.boot("resident", host=host))
    site.lasting, site.originals = lasting(site), digests(host, REPLACED)
    yield site
    control.cloud().compute.delete_server(site.server)


def lasting(site):
    """The guest's process, virtlogd's, the compute_id, and the secret."""
    return site.host.sh(
        f"set -e; guest=$(cat /run/libvirt/qemu/{site.server.instance_name}.pid); kill -0 $guest; echo $guest; "
        f"pidof virtlogd; cat {STATE}/compute_id; cat /etc/libvirt/secrets/{SECRET_UUID}.*"
    )


def digests(host, paths):
    return host.sh(f"sha256sum {' '.join(paths)}").split()[::2]


def everything(host):
    return host.sh(
        "find /etc /usr/local /var/lib/edpm-compute /var/lib/dpkg/status -printf '%p %C@\\n' 2>&1; "
        "systemctl show -p MainPID nova-compute libvirtd"
    )


def command_line(host):
    return host.sh(f"ps -o args= -p {pids(host, 'nova-compute')['nova-compute']}")


def test_a_host_that_was_set_up_by_hand_is_adopted(lab, site):
    settings_that_the_instance_needs_stop_the_run_before_any_role(lab, site)
    check_mode_shows_the_adoption_with_no_secret_and_changes_nothing(lab, site)
    a_run_killed_halfway_through_libvirt_spares_the_instance(site)
    a_run_killed_halfway_through_nova_is_finished_by_the_next(lab, site)
    the_instance_kept_its_process_and_the_host_its_identity(site)
    what_was_replaced_is_backed_up_and_no_old_unit_is_left(site)
    the_next_run_changes_nothing(lab, site)
    the_new_service_finds_the_instances_disk_when_it_starts_it_anew(site)


def settings_that_the_instance_needs_stop_the_run_before_any_role(lab, site):
    before = everything(site.host)
    outcome = lab.playbook(DEPLOY, site.inventory, check=False)
    assert outcome.failed == [site.host.name]
    for advice in (
        f"set edpm_nova_state_path: {STATE}",
        "[libvirt] virt_type is qemu, and would be kvm",
        "[libvirt] cpu_mode is none, and would be host-model",
        "set edpm_ceph_client_primary_user: cinder",
        f"[libvirt] rbd_secret_uuid is {SECRET_UUID}",
        "edpm_libvirt_config: {qemu: {max_files: 32768}}",
    ):
        assert advice in outcome.stdout
    assert everything(site.host) == before


def check_mode_shows_the_adoption_with_no_secret_and_changes_nothing(lab, site):
    before = everything(site.host)
    output = lab.playbook(DEPLOY, site.inventory, "--check", "--diff", variables=KEEPING).stdout
    for path in REPLACED:
        assert f"kept as {RECORDS}/backups{path}" in output
    assert "left as they are: /etc/nova/nova.conf, /etc/nova/nova-compute.conf, /etc/nova/site.conf" in output
    assert "-[DEFAULT] heal_instance_info_cache_interval = 600" in output
    assert "-[api_database] connection = (hidden)" in output
    assert "[libvirt] images_rbd_pool" not in output
    for secret in (PASSWORD, hand_made.DATABASE_PASSWORD, hand_made.ceph_key(site.control)):
        assert secret not in output
    assert everything(site.host) == before


def a_run_killed_halfway_through_libvirt_spares_the_instance(site):
    command = ["ansible-playbook", DEPLOY, "-i", site.inventory, "-e", json.dumps(KEEPING)]
    environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True) as run:
        assert any("Open libvirt's sockets" in line for line in run.stdout)
        os.killpg(run.pid, signal.SIGKILL)
    assert "libvirtd" in pending(site.host)
    assert lasting(site) == site.lasting


def a_run_killed_halfway_through_nova_is_finished_by_the_next(lab, site):
    with subprocess.Popen([*site.host.ssh_command(), KILL_THE_MODULE], stdin=subprocess.DEVNULL) as killer:
        outcome = lab.playbook(DEPLOY, site.inventory, variables=KEEPING, check=False)
        assert killer.wait(60) == 0
    assert (outcome.failed, {*pending(site.host)} - {"nova-units"}) == ([site.host.name], {"nova-compute"})
    # The former service may still run, and is not in the group ceph.
    site.host.sh(f"setpriv --reuid nova --regid nova --clear-groups test -r {KEYRING}")

    lab.playbook(DEPLOY, site.inventory, variables=KEEPING)
    assert pending(site.host) == []
    assert nova.CONFIG in command_line(site.host)
    assert "site.conf" not in command_line(site.host)


def the_instance_kept_its_process_and_the_host_its_identity(site):
    assert lasting(site) == site.lasting
    cloud = site.control.cloud()
    (service,) = cloud.compute.services(host=site.host.fqdn, binary="nova-compute")
    server = cloud.compute.get_server(site.server.id)
    assert (service.state, server.status, server.compute_host) == ("up", "ACTIVE", site.host.fqdn)


def what_was_replaced_is_backed_up_and_no_old_unit_is_left(site):
    assert digests(site.host, [f"{RECORDS}/backups{path}" for path in REPLACED]) == site.originals
    assert show(site.host, "LoadState", "edpm_nova_compute") == {"edpm_nova_compute": "not-found"}


def the_next_run_changes_nothing(lab, site):
    assert lab.playbook(DEPLOY, site.inventory, variables=KEEPING).changed[site.host.name] == 0


def the_new_service_finds_the_instances_disk_when_it_starts_it_anew(site):
    compute = site.control.cloud().compute
    compute.reboot_server(site.server, "HARD")
    wait_for("the reboot", lambda: compute.get_server(site.server.id).status != "HARD_REBOOT", 900, 4)
    assert compute.get_server(site.server.id).status == "ACTIVE"
    assert lasting(site) != site.lasting
    definition = site.host.sh(f"cat /run/libvirt/qemu/{site.server.instance_name}.xml")
    assert f"vms/{site.server.id}_disk" in definition
    assert SECRET_UUID in definition
