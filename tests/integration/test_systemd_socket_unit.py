"""systemd_socket_unit against real systemd."""

import pytest

from tests.support.libvirt_host import pending, pids, show

TCP = "libvirtd-tcp.socket"
DROP_IN = f"/etc/systemd/system/{TCP}.d/zz-edpm-compute.conf"


@pytest.fixture(scope="module")
def restore(lab):
    vm = lab.vm()
    # A daemon that never goes idle, so that its process id tells whether it was restarted.
    vm.sh("""
        echo 'auth_tcp = "none"' >> /etc/libvirt/libvirtd.conf
        echo 'LIBVIRTD_ARGS=' > /etc/default/libvirtd
        systemctl restart libvirtd && systemctl start virtlogd
    """)
    return vm.snapshot()


@pytest.fixture
def vm(restore):
    return restore()


@pytest.fixture
def socket(lab, vm):
    return lambda *flags, **arguments: lab.module(vm, "edpm.compute.systemd_socket_unit", arguments, *flags)


def answers(vm, endpoint):
    return vm.run(f"virsh -c qemu+tcp://{endpoint}/system uri").returncode == 0


def test_a_socket_is_added_and_moved_while_its_daemon_runs_and_comes_back_from_a_bad_address(vm, socket):
    arguments = {"name": "libvirtd-tcp", "state": "started", "enabled": True, "listen_stream": ["127.0.0.1:17001"]}
    before = pids(vm, "libvirtd")
    foreseen = socket("--check", "--diff", **arguments)
    assert foreseen["changed"]
    assert "ListenStream=127.0.0.1:17001" in foreseen["diff"][0]["after"]
    assert vm.run(f"test -e {DROP_IN}").returncode
    assert pids(vm, "libvirtd") == before

    assert socket(**arguments)["changed_units"] == [TCP]
    running = pids(vm, "libvirtd")
    assert running["libvirtd"]
    assert answers(vm, "127.0.0.1:17001")
    assert not socket(**arguments)["changed"]
    assert pids(vm, "libvirtd") == running

    assert socket(name=TCP, listen_stream=[17002], options={"Backlog": 77})["changed"]
    assert answers(vm, "127.0.0.1:17002")
    assert not answers(vm, "127.0.0.1:17001")
    assert show(vm, "Backlog", TCP) == {TCP: "77"}
    vm.sh("virsh -r -c qemu:///system uri")

    before = vm.sh(f"cat {DROP_IN}")
    result = socket(name=TCP, listen_stream=["22"])
    assert result["failed"]
    assert "Address already in use" in result["msg"]
    assert vm.sh(f"cat {DROP_IN}") == before
    assert pids(vm, "libvirtd")["libvirtd"]
    assert answers(vm, "127.0.0.1:17002")
    assert pending(vm) == []


KILLS_ITS_CALLER = """#!/bin/sh
[ "$1" = start ] && kill -KILL $PPID && exit 1
exec /usr/bin/systemctl "$@"
"""


@pytest.mark.full
def test_a_move_that_was_killed_halfway_is_finished(vm, socket):
    vm.sh("install /dev/stdin /usr/local/sbin/systemctl", input=KILLS_ITS_CALLER)
    assert socket(name=TCP, state="started", listen_stream=["17003"])["failed"]
    vm.sh("rm /usr/local/sbin/systemctl")
    everything = (TCP, "libvirtd.socket", "libvirtd-ro.socket", "libvirtd.service")
    assert set(show(vm, "ActiveState", *everything).values()) == {"inactive"}

    assert socket(name=TCP, state="started", listen_stream=["17003"])["changed"]
    assert set(show(vm, "ActiveState", *everything).values()) == {"active"}
    assert answers(vm, "127.0.0.1:17003")


def test_a_harmful_or_impossible_change_is_refused(vm, socket):
    before = pids(vm, "virtlogd")
    for arguments, message in (
        ({"name": "virtlogd", "state": "stopped"}, "holds the logs of running guests"),
        ({"name": "virtlogd-admin", "options": {"Backlog": 5}}, "holds the logs of running guests"),
        ({"name": "no-such", "state": "started"}, "has no unit no-such.socket"),
    ):
        result = socket(**arguments)
        assert (result["failed"], result["changed"]) == (True, False)
        assert message in result["msg"]
    assert pids(vm, "virtlogd") == before


@pytest.mark.full
def test_sockets_are_removed_masked_and_disabled_without_their_siblings(vm, socket):
    assert socket(name=TCP, state="started", enabled=True, listen_stream=["17003"])["changed"]
    units = [
        {"name": TCP, "masked": True, "enabled": False, "listen_stream": []},
        {"name": "libvirtd-ro", "enabled": False},
    ]
    assert socket(units=units)["changed_units"] == [TCP, "libvirtd-ro.socket"]
    assert vm.run(f"test -e {DROP_IN}").returncode
    assert not answers(vm, "127.0.0.1:17003")
    assert show(vm, "UnitFileState", TCP, "libvirtd-ro.socket", "libvirtd.socket") == {
        TCP: "masked",
        "libvirtd-ro.socket": "disabled",
        "libvirtd.socket": "enabled",
    }
    assert not socket(units=units)["changed"]
    assert socket(name=TCP, masked=False, state="started")["changed"]
    assert answers(vm, "127.0.0.1:16509")
