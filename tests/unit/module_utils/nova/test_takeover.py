"""Taking over from someone else's service."""

import itertools
import os
import subprocess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import diff_of
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova.existing import existing_nova

from tests.support import layouts, nova
from tests.support.layouts import OLDER_UNIT, QUADLET, assert_says
from tests.support.nova_machine import CONTAINER, OURS, UID

OWNER = f"/os-hypervisors/{layouts.COMPUTE_ID}"


@pytest.fixture(params=[QUADLET, OLDER_UNIT])
def unit_file(request):
    return request.param


@pytest.fixture
def contained(new_host, unit_file):
    new_host.by_edpm_ansible(unit_file, running=False)
    new_host.run("systemctl", "daemon-reload")
    new_host.run("systemctl", "enable", "--", CONTAINER)
    new_host.run("systemctl", "start", "--", CONTAINER)
    return new_host


@pytest.fixture
def by_hand(new_host):
    """Its user is not the one of our packages."""
    new_host.by_hand()
    new_host.run("systemctl", "start", "--", OURS)
    os.chown(new_host.path("/var/lib/nova"), 42436, 42436)
    return new_host


def assert_adopted(host, unit_file):
    assert (host.active, host.enabled, host.records.pending(), unit_file in host.loaded) == (
        {OURS},
        {OURS},
        set(),
        False,
    )
    assert host.read(f"/var/lib/edpm-compute/backups{unit_file}") == "[Unit]\nDescription=theirs\n"
    assert host.deploy() == []


def test_check_mode_shows_what_goes(contained, unit_file):
    contained.check_mode = True
    diff = diff_of(contained.deploy())
    for line in (f"{CONTAINER} stops", f"backups{unit_file}", "-[compute] cpu_dedicated_set = 4-15"):
        assert line in diff
    assert (contained.active, contained.path(unit_file).exists()) == ({CONTAINER}, True)
    assert not contained.records.directory.exists()


@pytest.mark.parametrize("jobs", range(5))
def test_a_takeover_that_is_killed_at_any_job_of_systemd_is_finished_by_the_next_run(contained, unit_file, jobs):
    count = itertools.count()

    def kill(_verb):
        if next(count) == jobs:
            raise KeyboardInterrupt

    contained.before_job = kill
    with pytest.raises(KeyboardInterrupt):
        contained.deploy()
    contained.deploy()
    assert_adopted(contained, unit_file)


def test_the_container_comes_back_if_ours_does_not_come_up(contained, unit_file):
    contained.break_with("debug = true")
    with pytest.raises(OperatorError, match="The last good configuration is back"):
        contained.deploy(debug=True)
    assert (contained.active, contained.read(nova.CONFIG), OURS in contained.enabled) == ({CONTAINER}, "", False)
    assert existing_nova(contained).program is None
    contained.deploy()
    assert_adopted(contained, unit_file)


def test_a_package_goes_back_to_its_own_configuration(by_hand):
    by_hand.break_with("[DEFAULT]")
    with pytest.raises(OperatorError, match="The last good configuration is back"):
        by_hand.deploy()
    assert [start is None for start in by_hand.starts] == [True, False, True]


def test_ours_is_not_started_beside_a_service_that_outlived_its_unit(contained):
    contained.start("python3 /usr/bin/nova-compute", "libpod-1.scope", container={})
    with pytest.raises(OperatorError, match=r"another nova-compute \(process 700\) still runs"):
        contained.deploy()
    assert not contained.active


def test_an_immutable_compute_id_that_must_change_hands_is_an_obstacle(by_hand):
    file = by_hand.path("/var/lib/nova/compute_id")
    subprocess.run(["chattr", "+i", file], check=True)
    try:
        assert_says(by_hand.component().obstacles(), "chattr -i")
    finally:
        subprocess.run(["chattr", "-i", file], check=True)
    assert not by_hand.component().obstacles()


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("mount", ["/var/lib/nova", "/var/lib/nova/instances"])
def test_a_new_user_number_on_shared_storage_is_an_obstacle_even_before_the_packages(by_hand, mount, installed):
    by_hand.user = by_hand.user if installed else None
    by_hand.write({"/proc/mounts": f"filer:/nova {mount} nfs4 rw 0 0\n", "/var/lib/nova/instances/a": ""})
    os.chown(by_hand.path("/var/lib/nova/instances"), 42436, 42436)
    assert_says(by_hand.component().obstacles(), f"from number 42436 to {UID}")
    assert_says(by_hand.component(**layouts.IN_CONTAINER).obstacles(), "only podman can tell")


def test_a_compute_id_of_another_host_is_an_obstacle(by_hand):
    by_hand.cloud.answers[OWNER] = {"hypervisor": {"service": {"host": "other.example.com"}}}
    assert_says(by_hand.component().obstacles(), "set canonical_hostname to other")
    by_hand.cloud.answers[OWNER] = 503
    assert_says(by_hand.component().obstacles(), "cannot be asked")
    by_hand.cloud.answers[OWNER] = {"hypervisor": {"service": {"host": nova.HOST}}}
    assert not by_hand.component().obstacles()
