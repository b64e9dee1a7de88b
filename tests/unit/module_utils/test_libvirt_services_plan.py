import pytest
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.services_plan import Wanted, plan
from ansible_collections.edpm.compute.plugins.module_utils._system.systemd import Unit

WANTED = Wanted("virtqemud", "virtproxyd", ["virtqemud", "virtproxyd", "virtlogd"], ["libvirtd"], "qemu+tls://x", "")
RUNNING = {"active": True, "enabled": True, "pid": 7}


def steps(owed=(), upgraded=(), outdated=None, **states):
    states = {"libvirtd": {"masked": True}, **dict.fromkeys([*WANTED.daemons, "libvirt-guests"], RUNNING), **states}
    units = {f"{name}.service": Unit(f"{name}.service", **state) for name, state in states.items()}
    return list(map(str, plan(WANTED, units, owed, upgraded, outdated or {})))


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({}, []),
        ({"owed": ["virtqemud", "libvirtd"]}, ["restart virtqemud.service"]),
        ({"owed": ["virtqemud"], "outdated": {"virtqemud": 7}}, ["restart virtqemud.service"]),
        ({"owed": ["virtqemud"], "outdated": {"virtqemud": 6}}, []),
        ({"owed": ["virtproxyd", "libvirt-tls"], "virtproxyd": {}}, []),
        ({"owed": ["virtlogd"]}, ["reload virtlogd.service"]),
        ({"upgraded": ["virtlogd", "virtproxyd"]}, ["restart virtproxyd.service", "reload virtlogd.service"]),
        ({"owed": ["libvirt-tls"]}, ["renew the certificate of virtproxyd"]),
        ({"owed": ["libvirt-tls", "virtproxyd"]}, ["restart virtproxyd.service"]),
        ({"owed": ["libvirt-vnc-tls"]}, ["renew the certificate of guests"]),
        ({"virtproxyd": {"failed": True}}, ["start virtproxyd.service"]),
        ({"libvirtd": RUNNING}, ["mask libvirtd.service", "stop libvirtd.service"]),
        ({"libvirt-guests": {}}, ["enable libvirt-guests.service", "start libvirt-guests.service"]),
    ],
)
def test_plan(situation, expected):
    assert steps(**situation) == expected
