"""Tenants at work: each instance is created, snapshotted, resized and deleted."""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab.control import flavor, image, request_instance
from tests.lab.shell import wait_for
from tests.support import maintenance

_AT_ONCE = 3
# A restart needs a moment in which its host is idle.
_LONGEST_PAUSE = 10
_TRIES = 100
_CACHING_CEPH = """#!/bin/sh
case "$1 $2" in "df "* | "mon dump") ;; *) exec /usr/bin/ceph.uncached "$@" ;; esac
answer="/var/tmp/ceph-$1-$(id -u)"
[ -s "$answer" ] || { /usr/bin/ceph.uncached "$@" > "$answer.$$" && mv "$answer.$$" "$answer"; } && cat "$answer"
"""


def cache_ceph_answers(host):
    """Nova runs `ceph df` or `ceph mon dump` at every step, and each costs an emulated machine 17 s of CPU."""
    host.sh("mv /usr/bin/ceph /usr/bin/ceph.uncached && install -m 755 /dev/stdin /usr/bin/ceph", input=_CACHING_CEPH)


def _live(cloud, zone, number, larger):
    rng, compute = random.Random(number), cloud.compute
    server, name = request_instance(cloud, f"tenant-{number}", availability_zone=zone), f"snapshot-{zone}-{number}"

    def settled():
        status = maintenance.placed(cloud, server)[0]
        assert status != "ERROR", compute.get_server(server).fault
        time.sleep(rng.uniform(0, _LONGEST_PAUSE))
        return status

    def act(action, done):
        """Nova may decline or drop what is asked while nova-compute is down. The tenant then asks again."""
        for attempt in range(_TRIES):
            if attempt:
                print(f"tenant-{number} asks again for {action}")
                time.sleep(_LONGEST_PAUSE)
            compute.post(f"/servers/{server}/action", json=action)
            if done(settled()):
                return
        raise AssertionError(f"tenant-{number} never got {action}")

    assert settled() == "ACTIVE"
    # A running instance's snapshot and resize each start QEMU anew, which is slow in the lab.
    if number % 4:
        act({"os-stop": None}, lambda status: status == "SHUTOFF")
    act({"createImage": {"name": name}}, lambda _status: list(cloud.image.images(name=name, status="active")))
    for snapshot in list(cloud.image.images(name=name)):
        cloud.image.delete_image(snapshot)
    act({"resize": {"flavorRef": larger}}, lambda status: status == "VERIFY_RESIZE")
    compute.confirm_server_resize(server)
    wait_for("the confirmation", lambda: compute.get_server(server).status != "VERIFY_RESIZE", 1200, 2)
    settled()
    maintenance.delete(cloud, server)


@contextlib.contextmanager
def running(cloud, zone, instances):
    """Yields a future for each instance, which fails if it goes to ERROR or misses a step of its life."""
    larger, pool = flavor(cloud, ram=96), ThreadPoolExecutor(_AT_ONCE)
    flavor(cloud), image(cloud)  # Before the threads race to make them.
    try:
        yield [pool.submit(_live, cloud, zone, number, larger.id) for number in range(instances)]
    finally:
        pool.shutdown(cancel_futures=True)
