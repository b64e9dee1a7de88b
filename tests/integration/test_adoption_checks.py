"""What a deploy concludes about a host that someone else set up, against the real Nova and real processes."""

import json
import uuid
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._nova import adoption

from tests.lab.variables import for_control
from tests.support import layouts, nova

# Prints the real default of each named option.
DEFAULTS = """
import json, sys
from oslo_config import generator

names = json.load(sys.stdin)
print(json.dumps({
    name: option.default
    for _, groups in generator._list_opts(["nova.conf", "os_vif", "castellan.config"])
    for group, options in groups for option in options
    if (name := f"{getattr(group, 'name', group) or 'DEFAULT'}.{option.dest}") in names
}))
"""
# Stands in for nova-compute: it reads its files with oslo.config, says which pool it got, and stays.
READER = """#!/usr/bin/python3
import os, sys, time
from oslo_config import cfg

cfg.CONF.register_opt(cfg.StrOpt("images_rbd_pool"), "libvirt")
cfg.CONF(sys.argv[1:], project="nova")
if child := os.fork():
    print(child, cfg.CONF.libvirt.images_rbd_pool)
else:
    os.closerange(0, 3)
    time.sleep(600)
"""
# A compute service and its hypervisor, as a host that has come up leaves them.
REGISTER = """
insert into services (uuid, host, `binary`, topic, report_count, disabled, deleted, forced_down, version, created_at)
    select '{service}', '{name}', 'nova-compute', 'compute', 0, 1, 0, 0, max(version), now() from services;
insert into compute_nodes (uuid, host, hypervisor_hostname, vcpus, memory_mb, local_gb, vcpus_used, memory_mb_used,
        local_gb_used, hypervisor_type, hypervisor_version, cpu_info, deleted, mapped)
    values ('{compute_id}', '{name}', '{name}', 1, 1, 1, 0, 0, 0, 'QEMU', 1, '{{}}', 0, 1);
insert into nova_api.host_mappings (host, cell_id) select '{name}', id from nova_api.cell_mappings where name = 'cell1';
"""
LOGIN = ("edpm_nova_auth_url", "edpm_nova_password", "edpm_nova_region_name")
# Nova leaves these unset and works them out as it starts, or packages set them.
WORKED_OUT = {"DEFAULT.state_path", "libvirt.cpu_mode", "libvirt.connection_uri", "libvirt.images_rbd_ceph_conf"}
WORKED_OUT |= {"libvirt.live_migration_scheme", "DEFAULT.compute_driver"}


@pytest.fixture(scope="module")
def restore(lab):
    return lab.vm().snapshot()


@pytest.fixture
def host(restore):
    return restore()


def refusal(lab, host, playbook="deploy", **variables):
    """The output of a run that must fail and leave the host untouched."""
    look = (
        "find /etc /usr/local /var/lib/nova /var/lib/edpm-compute /var/lib/dpkg/status -printf '%p %C@\\n' 2>&1 | cat"
    )
    before = host.sh(look)
    # Nothing listens at this address of the host's own.
    given = {**nova.LEAST, "edpm_nova_auth_url": "http://127.0.0.1:1/v3", "edpm_ceph_client_files_source": ""}
    inventory = lab.inventory([host], variables=given | variables)
    outcome = lab.playbook(f"edpm.compute.{playbook}", inventory, check=False)
    assert (outcome.failed, outcome.changed) == ([host.name], {host.name: 0}), outcome.stdout
    assert host.sh(look) == before
    return outcome.stdout


def set_up_by_hand(host):
    """A stopped Nova whose settings are ours."""
    host.sh(
        f"echo {layouts.COMPUTE_ID} > /var/lib/nova/compute_id; cd /etc/nova; : > nova-compute.conf; cat > nova.conf",
        input=f"{layouts.BROKER}host = {host.fqdn}\nmy_ip = {host.address}\n[libvirt]\nvirt_type = qemu\n",
    )
    return {"edpm_nova_virt_type": "qemu"}


def test_the_defaults_that_hosts_are_compared_by_are_novas(fresh_box):
    box = fresh_box
    assumed = {**adoption._FIXED, **adoption._KEPT}
    box.sh("cat > /tmp/defaults.py", input=DEFAULTS)
    real = json.loads(box.sh("python3 /tmp/defaults.py", input=json.dumps(list(assumed))).splitlines()[-1])
    assert real.keys() == assumed.keys()
    for name in assumed.keys() - WORKED_OUT:
        assert assumed[name].lower() == ("" if real[name] in (None, []) else str(real[name]).lower()), name


@pytest.mark.parametrize("flags", ["", "--config-file /etc/nova/nova.conf", "--config-dir=/etc/nova/site"])
def test_the_files_are_those_that_oslo_config_reads(lab, fresh_box, flags):
    box = fresh_box
    files = ("nova.conf", "nova-compute.conf", "nova.conf.d/z.conf", "nova-compute.conf.d/a.conf", "site/b.conf")
    box.sh(
        "cat > /usr/local/bin/nova-compute && chmod +x /usr/local/bin/nova-compute && cd /etc/nova && "
        f"for file in {' '.join(files)}; do mkdir -p $(dirname $file); "
        "printf '[DEFAULT]\\ntransport_url = rabbit://mq.example.com/\\n"
        "[libvirt]\\nimages_type = rbd\\nimages_rbd_pool = %s\\n' $file > $file; done",
        input=READER,
    )
    pid, pool = box.sh(f"/usr/local/bin/nova-compute {flags}").split()
    message = refusal(lab, box, "nova")
    assert f"images_rbd_pool is {pool}, " in message
    assert f"(process {pid}) runs in " in message


def test_deploy_refuses_a_kolla_host_before_any_role_changes_it(lab, host):
    # All that marks a container is a libvirtd with a root directory of its own.
    host.sh("""
        mkdir /container && cp /usr/bin/busybox /container/ && mkfifo /container/never
        printf '#!/busybox sh\\nread line < /never\\n' > /container/libvirtd && chmod +x /container/libvirtd
        setsid --fork chroot /container /libvirtd < /dev/null > /dev/null 2>&1
    """)
    message = refusal(lab, host)
    assert "as under Kolla" in message
    assert "Migrate the guests to other hosts, remove the libvirt and nova-compute containers" in message


def test_deploy_refuses_files_that_cannot_pass_to_novas_user_before_any_role_changes_the_host(lab, host):
    variables = set_up_by_hand(host) | {"edpm_nova_config": {"DEFAULT": {"instances_path": "/srv/instances"}}}
    host.sh("mkdir /srv/instances; chown 42436 /srv/instances /var/lib/nova; chattr +i /var/lib/nova/compute_id")
    try:
        message = refusal(lab, host, **variables, edpm_nova_adoption_accept=["DEFAULT.instances_path"])
    finally:
        host.sh("chattr -i /var/lib/nova/compute_id")
    assert "Run `chattr -i /var/lib/nova/compute_id`" in message
    assert "from number 42436 to 64060, but /srv/instances belongs to the former" in message


def test_deploy_refuses_a_copy_of_another_host_before_any_role_changes_it(lab, host):
    control, compute_id, name = lab.control(), str(uuid.uuid4()), f"original-of-{host.name}"
    variables = set_up_by_hand(host) | {key: value for key, value in for_control(control).items() if key in LOGIN}
    host.sh(f"echo {compute_id} > /var/lib/nova/compute_id")
    try:
        control.sh("mariadb nova_cell1", input=REGISTER.format(name=name, compute_id=compute_id, service=uuid.uuid4()))
        assert f"as the host {name}, not {host.fqdn}" in refusal(lab, host, **variables)
    finally:
        control.forget(SimpleNamespace(fqdn=name))
