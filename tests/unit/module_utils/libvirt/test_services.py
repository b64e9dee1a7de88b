from subprocess import CompletedProcess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.services import Daemons, close_listeners

from tests.support.libvirt_role import TLS, render, write

WANTED = render(services=["virtqemud"], firewall=False, **TLS)
RUNNING = {"LoadState": "loaded", "ActiveState": "active", "UnitFileState": "enabled", "MainPID": 7}
IDLE = {"ActiveState": "inactive", "UnitFileState": "disabled", "MainPID": 0}


class Machine(Host):
    """Every unit runs as process 7, but for those in states."""

    def __init__(self, root, **states):
        super().__init__(root)
        self.path("/run/systemd/system").mkdir(parents=True)
        self.states = {"libvirtd": {**IDLE, "LoadState": "masked"}, **states}

    def run(self, program, verb, *words, **options):
        assert (program, verb) == ("systemctl", "show")
        states = ({**RUNNING, **self.states.get(unit.partition(".")[0], {})} for unit in words[2:])
        blocks = ("\n".join(f"{name}={value}" for name, value in state.items()) for state in states)
        return CompletedProcess([], 0, "\n\n".join(blocks), "")


def steps(host):
    return [step for change in Daemons(host, WANTED).plan() if change.changed for step in change.details]


@pytest.mark.parametrize(
    ("pending", "states", "expected"),
    [
        ([], {}, []),
        (["virtqemud", "libvirtd"], {}, ["restart virtqemud.service"]),
        (["virtproxyd", "libvirt-tls"], {"virtproxyd": IDLE}, []),
        (["virtlogd"], {}, ["reload virtlogd.service"]),
        (["libvirt-tls"], {}, ["renew the certificate of virtproxyd"]),
        (["libvirt-tls", "virtproxyd"], {}, ["restart virtproxyd.service"]),
        (["libvirt-vnc-tls"], {}, ["renew the certificate of guests"]),
        ([], {"virtproxyd": {"ActiveState": "failed"}}, ["start virtproxyd.service"]),
        ([], {"libvirtd": RUNNING}, ["stop libvirtd.service", "mask libvirtd.service"]),
        ([], {"libvirt-guests": IDLE}, ["enable libvirt-guests.service", "start libvirt-guests.service"]),
    ],
)
def test_plan(tmp_path, pending, states, expected):
    host = Machine(tmp_path, **states)
    host.records.mark_pending(*pending)
    assert steps(host) == expected


def test_a_daemon_whose_program_was_replaced_is_refreshed(tmp_path):
    host = Machine(tmp_path, virtproxyd={"MainPID": 8}, virtlogd={"MainPID": 8})
    write(host, {"/proc/8/maps": "7f00-7f01 r-xp 0 fe:01 1 /usr/lib64/libvirt.so.0.11 (deleted)\n"})
    assert steps(host) == ["restart virtproxyd.service", "reload virtlogd.service"]


def test_a_restart_that_an_earlier_release_left_pending_is_made_unless_a_moved_socket_has_brought_it(tmp_path):
    host = Machine(tmp_path)
    write(host, {"/var/lib/edpm-compute/owed/virtqemud.json": '{"format": 1, "record": {"service": "virtqemud"}}'})
    carry_out(host, Daemons(host, WANTED).before_sockets())
    assert steps(host) == ["restart virtqemud.service"]

    host.states["virtqemud"] = {"MainPID": 8}
    carry_out(host, Daemons(host, WANTED).before_sockets())
    assert steps(host) == []

    host.records.mark_pending("virtqemud")  # As each change of its files does.
    carry_out(host, Daemons(host, WANTED).before_sockets())
    assert steps(host) == ["restart virtqemud.service"]


def test_only_listeners_that_are_open_are_closed(tmp_path):
    host = Machine(tmp_path, **dict.fromkeys(("libvirtd-tls", "libvirtd-tcp", "virtproxyd-tcp"), IDLE))
    assert [change.summary for change in close_listeners(host)] == ["close virtproxyd-tls.socket"]
