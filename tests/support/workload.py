"""Tenants at work: each instance is created, snapshotted, resized and deleted."""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab.control import flavor, image, request_instance
from tests.support import maintenance

_AT_ONCE = 2
# A restart needs a moment in which its host is idle.
_LONGEST_PAUSE = 12


def _live(cloud, zone, number, larger):
    rng = random.Random(number)
    server = request_instance(cloud, f"tenant-{number}", availability_zone=zone)

    def expect(status):
        assert maintenance.placed(cloud, server)[0] == status, cloud.compute.get_server(server).fault
        time.sleep(rng.uniform(0, _LONGEST_PAUSE))

    expect("ACTIVE")
    snapshot = cloud.compute.create_server_image(server, f"snapshot-{server}")
    expect("ACTIVE")
    assert cloud.image.get_image(snapshot.id).status == "active"
    cloud.image.delete_image(snapshot.id)
    cloud.compute.resize_server(server, larger)
    expect("VERIFY_RESIZE")
    # Deleting confirms the resize.
    maintenance.delete(cloud, server)


@contextlib.contextmanager
def running(cloud, zone, instances):
    """Yields a future for each instance, which fails unless every step of its life succeeds."""
    larger, pool = flavor(cloud, ram=96), ThreadPoolExecutor(_AT_ONCE)
    flavor(cloud), image(cloud)  # Before the threads race to make them.
    try:
        yield [pool.submit(_live, cloud, zone, number, larger.id) for number in range(instances)]
    finally:
        pool.shutdown(cancel_futures=True)
