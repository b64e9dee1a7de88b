"""edpm_libvirt under AppArmor, and beside firewalld."""

import json

import pytest

from tests.support import certificates, guests, repository
from tests.support.libvirt_host import PLAYBOOK

pytestmark = pytest.mark.full

OURS = {"5900-6923/tcp", "61152-61215/tcp"}
PORTS = "firewall-cmd --list-ports; firewall-cmd --permanent --list-ports"


def test_a_guest_starts_confined_with_tls_on(lab, fresh_vm, tmp_path):
    certificates.Authority().write(tmp_path, fresh_vm)
    variables = {**certificates.tls_variables(tmp_path), "edpm_libvirt_daemon_mode": "monolithic"}
    variables["edpm_libvirt_config"] = {"qemu": {"security_require_confined": 1}}
    inventory = lab.inventory([fresh_vm], variables=variables)
    lab.playbook(PLAYBOOK, inventory)
    guests.start(fresh_vm, "confined")
    label = fresh_vm.sh("cat /proc/$(cat /run/libvirt/qemu/confined.pid)/attr/current")
    assert label == f"libvirt-{fresh_vm.sh(f'{guests.VIRSH} domuuid confined')} (enforce)"
    assert lab.playbook(PLAYBOOK, inventory).changed == {fresh_vm.name: 0}


def test_firewalld_admits_a_peer_and_keeps_what_others_opened(lab, fresh_vm, fresh_box):
    def knock(port):
        return fresh_box.run(f"LC_ALL=C bash -c ': < /dev/tcp/{fresh_vm.address}/{port}'").stderr

    def run(**variables):
        return lab.playbook(PLAYBOOK, lab.inventory([fresh_vm], variables=variables)).changed[fresh_vm.name]

    def ports():
        return [set(line.split()) for line in fresh_vm.sh(PORTS).splitlines()]

    fresh_vm.sh("systemctl start firewalld; until firewall-cmd --state; do sleep 1; done")
    fresh_vm.sh("firewall-cmd --add-port=80/tcp; firewall-cmd --permanent --add-port=16509/tcp --add-port=5900/tcp")
    assert "No route to host" in knock(61215)

    repository.publish(fresh_vm, "reloader", text="firewall-cmd --reload || true")
    assert run(edpm_libvirt_insecure_tcp=True, edpm_libvirt_packages=["reloader"])
    assert ports() == [OURS | {"16509/tcp", "80/tcp"}, OURS | {"16509/tcp"}]
    assert (knock(16509), "Connection refused" in knock(61215)) == ("", True)
    assert not run(edpm_libvirt_insecure_tcp=True)

    assert run(edpm_libvirt_insecure_tcp=True, edpm_libvirt_firewall=False)
    assert ports() == [{"5900-6923/tcp", "16509/tcp", "80/tcp"}, {"5900-6923/tcp", "16509/tcp"}]
    assert json.loads(fresh_vm.sh("cat /var/lib/edpm-compute/libvirt/firewalld.json"))["record"] == {}
