"""libvirt_domain_destroy against real guests."""

import pytest

from tests.support import guests
from tests.support.guests import VIRSH


@pytest.fixture
def box(fresh_box):
    return fresh_box


@pytest.fixture
def destroy(lab, box):
    return lambda *flags, **arguments: lab.module(box, "edpm.compute.libvirt_domain_destroy", arguments, *flags)


def outcomes(result):
    return {name: guest["outcome"] for name, guest in result["domains"].items()}


def test_guests_that_obey_acpi_end_gracefully_before_the_timeout(box, destroy):
    process = guests.start(box, "plain")
    guests.start(box, "paused")
    guests.start(box, "transient", transient=True)
    box.sh(f"{VIRSH} suspend paused")
    arguments = {"names": ["plain", "paused", "transient", "missing"], "shutdown_timeout": 300}

    foreseen = destroy("--check", "--diff", **arguments)
    assert foreseen["changed"]
    assert foreseen["diff"] == {
        "before": "plain: running\npaused: paused\ntransient: running\nmissing: missing\n",
        "after": "plain: stopped\npaused: stopped\ntransient: missing\nmissing: missing\n",
    }
    assert guests.pid(box, "plain") == process

    result = destroy(**arguments)
    assert result["changed"]
    assert outcomes(result) == {
        "plain": "graceful",
        "paused": "graceful",
        "transient": "graceful",
        "missing": "missing",
    }
    assert max(guest["seconds"] for guest in result["domains"].values()) < 300
    assert guests.states(box) == {"plain": "shut off", "paused": "shut off"}
    assert box.sh(f"{VIRSH} domstate --reason plain") == "shut off (shutdown)"

    again = destroy(**arguments)
    assert not again["changed"]
    assert outcomes(again)["plain"] == "already_stopped"


@pytest.mark.full
def test_guests_that_ignore_acpi_are_forced_at_one_shared_deadline(box, destroy):
    names = ["deaf-1", "deaf-2", "deaf-3"]
    for name in names:
        guests.start(box, name, acpi=False)
    result = destroy(names=names, shutdown_timeout=8)
    assert outcomes(result) == dict.fromkeys(names, "forced")
    # One after another, the last would end at 24 s.
    assert all(8 <= guest["seconds"] < 24 for guest in result["domains"].values())
    assert box.sh(f"{VIRSH} domstate --reason deaf-3") == "shut off (destroyed)"


def test_no_timeout_powers_off_without_asking(box, destroy):
    guests.start(box, "plain")
    uuid = box.sh(f"{VIRSH} domuuid plain")
    assert outcomes(destroy(name=uuid)) == {uuid: "forced"}
    assert box.sh(f"{VIRSH} domstate --reason plain") == "shut off (destroyed)"


@pytest.mark.full
def test_undefine_forgets_running_stopped_and_saved_guests_and_keeps_their_disks(box, destroy):
    for name in ("running", "saved", "stopped", "other"):
        guests.start(box, name)
    box.sh(f"{VIRSH} 'managedsave saved; destroy stopped'")
    guests.start(box, "transient", transient=True)
    arguments = {"names": ["running", "saved", "stopped", "transient"], "undefine": True}
    assert destroy(**arguments)["changed"]
    assert set(guests.states(box)) == {"other"}
    box.sh("test -s /var/lib/libvirt/images/running.raw")
    assert not destroy(**arguments)["changed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shutdown_timeout": -1}, "shutdown_timeout is -1"),
        ({"uri": "qemu+unix:///system?socket=/run/libvirt/absent"}, "Cannot connect to libvirt"),
    ],
)
def test_bad_input_names_its_cause(destroy, arguments, message):
    result = destroy(name="plain", **arguments)
    assert result["failed"]
    assert message in result["msg"]
