"""Real nova-compute services with Nova's fake driver, on boxes. They migrate at once, and cost next to nothing."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.lab.settings import PASSWORD
from tests.lab.shell import wait_for

_CONFIG = """
[DEFAULT]
host = {host}
transport_url = {transport_url}
state_path = /var/lib/nova
compute_driver = lab.Driver
log_file = /tmp/nova-compute.log
report_interval = 3
[oslo_concurrency]
lock_path = /tmp
[placement]
{login}
[neutron]
{login}
"""
_LOGIN = """
auth_type = password
auth_url = {auth_url}
username = nova
password = {password}
project_name = service
user_domain_name = Default
project_domain_name = Default
"""
# An instance's name says how it behaves. A file under /tmp holds a slow one up for as long as it exists.
_DRIVER = """
import os, time
from nova import exception
from nova.virt import fake

aborted = set()

def linger(instance, path):
    while "slow" in instance.display_name and os.path.exists(path):
        time.sleep(0.2)

class Driver(fake.FakeDriverWithoutFakeNodes):
    def spawn(self, context, instance, *args, **kwargs):
        linger(instance, "/tmp/hold-builds")
        super().spawn(context, instance, *args, **kwargs)

    def check_can_live_migrate_source(self, context, instance, data, *args, **kwargs):
        if "pinned" in instance.display_name:
            raise exception.MigrationPreCheckError(reason="it is pinned")
        return data

    def live_migration_abort(self, instance):
        aborted.add(instance.uuid)

    def live_migration(self, context, instance, dest, post, recover, block_migration=False, migrate_data=None):
        linger(instance, "/tmp/hold-migrations")
        if "restless" in instance.display_name:
            while instance.uuid not in aborted and "timed out" not in instance.display_name:
                time.sleep(0.2)
            return recover(context, instance, dest, migrate_data, migration_status="cancelled")
        if "fragile" in instance.display_name:
            raise exception.MigrationError(reason="it broke")
        super().live_migration(context, instance, dest, post, recover, block_migration, migrate_data)
        self.instances.pop(instance.uuid, None)

    def post_live_migration_at_destination(self, context, instance, *args, **kwargs):
        self.instances[instance.uuid] = fake.FakeInstance(instance.name, instance.power_state, instance.uuid)
"""
_START = "nova-compute --config-file /tmp/nova.conf < /dev/null > /tmp/nova.out 2>&1 & echo $! > /tmp/nova.pid"


def start(control, *boxes, cell=None):
    """Start them, and wait until the scheduler can use them."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda box: _start(box, control), boxes))
    discover = "nova-manage cell_v2 discover_hosts" + f" --cell_uuid {cell}" * bool(cell)
    control.sh(f"{discover} || {discover}")


def runs(box):
    return not box.run("grep -qa nova-compute /proc/$(cat /tmp/nova.pid)/cmdline").returncode


def _start(box, control):
    login = _LOGIN.format(auth_url=control.auth_url, password=PASSWORD)
    config = _CONFIG.format(host=box.fqdn, transport_url=control.transport_url(), login=login)
    box.sh("cat > /usr/lib/python3/dist-packages/nova/virt/lab.py", input=_DRIVER)
    box.sh("cat > /tmp/nova.conf", input=config)
    starts = []

    def has_provider():
        if not starts or not runs(box):
            # A busy control host drops a connection now and then, and nova-compute counts on being started again.
            assert len(starts) < 4, box.sh("tail -n 30 /tmp/nova.out /tmp/nova-compute.log")
            starts.append(box.sh(_START))
        return list(control.cloud().placement.resource_providers(name=box.fqdn))

    wait_for(f"the provider of {box.name}", has_provider, 600, 2)


def stop(box):
    box.sh("pid=$(cat /tmp/nova.pid); kill -9 $pid; while grep -qa nova-compute /proc/$pid/cmdline; do sleep 0.2; done")


def fence_in(cloud, boxes):
    """A zone of their own, so that no instance moves to or from another test's host. Returns its aggregate."""
    name = f"zone-{uuid.uuid4().hex[:8]}"
    aggregate = cloud.compute.create_aggregate(name=name, availability_zone=name)
    for box in boxes:
        cloud.compute.add_host_to_aggregate(aggregate, box.fqdn)
    return aggregate
