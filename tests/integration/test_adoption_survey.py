"""What the survey concludes about a host that someone else set up, against the real Nova and real processes."""

import json

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._nova import adoption as _nova_carryover

from tests.support import nova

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
# Nova leaves these unset and works them out as it starts, or packages set them.
WORKED_OUT = {"DEFAULT.state_path", "libvirt.cpu_mode", "libvirt.connection_uri", "libvirt.images_rbd_ceph_conf"}
WORKED_OUT |= {"libvirt.live_migration_scheme", "DEFAULT.compute_driver"}


@pytest.fixture(scope="module")
def box(lab):
    return lab.box()


def test_the_defaults_that_hosts_are_compared_by_are_novas(box):
    assumed = {**_nova_carryover._FIXED, **_nova_carryover._KEPT}
    box.sh("cat > /tmp/defaults.py", input=DEFAULTS)
    real = json.loads(box.sh("python3 /tmp/defaults.py", input=json.dumps(list(assumed))).splitlines()[-1])
    assert real.keys() == assumed.keys()
    for name in assumed.keys() - WORKED_OUT:
        assert assumed[name].lower() == ("" if real[name] in (None, []) else str(real[name]).lower()), name


@pytest.mark.parametrize("flags", ["", "--config-file /etc/nova/nova.conf", "--config-dir=/etc/nova/site"])
def test_the_survey_reads_what_oslo_config_reads(lab, box, flags):
    files = ("nova.conf", "nova-compute.conf", "nova.conf.d/z.conf", "nova-compute.conf.d/a.conf", "site/b.conf")
    box.sh(
        "cat > /usr/local/bin/nova-compute && chmod +x /usr/local/bin/nova-compute && cd /etc/nova && "
        f"for file in {' '.join(files)}; do mkdir -p $(dirname $file); "
        "printf '[DEFAULT]\\ntransport_url = rabbit://mq.example.com/\\n"
        "[libvirt]\\nimages_type = rbd\\nimages_rbd_pool = %s\\n' $file > $file; done",
        input=READER,
    )
    pid, pool = box.sh(f"/usr/local/bin/nova-compute {flags}").split()
    questions = {"edpm_nova": nova.role.question(nova.role.resolve(nova.inputs()))}
    try:
        message = lab.module(box, "edpm.compute.internal_survey", {"questions": questions})["msg"]
    finally:
        box.sh(f"kill {pid}")
    assert f"images_rbd_pool is {pool}, " in message
    assert f"(process {pid}) runs in " in message


def test_deploy_refuses_a_kolla_host_before_any_role_changes_it(lab, box):
    # All that marks a container is a libvirtd with a root folder of its own.
    box.sh("""
        mkdir /container && cp /usr/bin/busybox /container/ && mkfifo /container/never
        printf '#!/busybox sh\\nread line < /never\\n' > /container/libvirtd && chmod +x /container/libvirtd
        setsid --fork chroot /container /libvirtd < /dev/null > /dev/null 2>&1
    """)
    look = "find /etc /var/lib -xdev -printf '%p %C@\\n'"
    before = box.sh(look)
    inventory = lab.inventory([box], variables={**nova.LEAST, "edpm_ceph_client_files_source": ""})
    outcome = lab.playbook("edpm.compute.deploy", inventory, check=False)
    assert (outcome.failed, outcome.changed) == ([box.name], {box.name: 0})
    assert "as under Kolla" in outcome.stdout
    assert "Migrate the guests to other hosts, remove the libvirt and nova-compute containers" in outcome.stdout
    assert box.sh(look) == before
