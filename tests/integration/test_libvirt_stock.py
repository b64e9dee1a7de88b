"""edpm_libvirt on a host with Debian's own packages alone, some of which are missing."""

import pytest

from tests.support import certificates
from tests.support.libvirt_host import PLAYBOOK, owed, show

pytestmark = pytest.mark.full

REMOVED = "python3-libvirt sasl2-bin libvirt-clients nftables"


@pytest.fixture(scope="module")
def vm(lab):
    vm = lab.vm(stock=True)
    vm.sh(f"dpkg --remove --force-depends {REMOVED}")
    return vm


@pytest.fixture(scope="module")
def inventory(lab, vm):
    """The certificates are in edpm-ansible's folder on the host."""
    folder = "/var/lib/openstack/certs/libvirt/default"
    for name, text in certificates.Authority().issue(vm.fqdn).items():
        vm.sh(f"mkdir -p {folder}; cat > {folder}/{name}", input=text)
    return lab.inventory(
        [vm], variables={"edpm_tls_certs_enabled": True, "edpm_libvirt_password": certificates.PASSWORD}
    )


def test_check_mode_copes_with_missing_packages(lab, vm, inventory):
    result = lab.playbook(PLAYBOOK, inventory, "--check")
    assert result.changed[vm.name]
    assert all(name in result.stdout.partition("A real run installs")[2].splitlines()[0] for name in REMOVED.split())
    assert vm.run("command -v virsh").returncode


def test_the_role_installs_what_is_missing_and_runs_libvirtd(lab, vm, inventory):
    lab.playbook(PLAYBOOK, inventory)
    assert owed(vm) == []
    assert vm.sh(f"dpkg-query --show --showformat '${{db:Status-Status}} ' {REMOVED}").split() == ["installed"] * 4
    assert set(show(vm, "ActiveState", "libvirtd.socket", "libvirtd-tls.socket", "libvirt-guests").values()) == {
        "active"
    }
    assert vm.sh(f"virsh -q -c qemu+tls://{vm.fqdn}/system hostname").startswith(vm.name)


def test_a_second_run_changes_nothing(lab, vm, inventory):
    assert lab.playbook(PLAYBOOK, inventory).changed == {vm.name: 0}


def test_modular_is_a_clear_error(lab, vm, inventory):
    result = lab.playbook(PLAYBOOK, inventory, variables={"edpm_libvirt_daemon_mode": "modular"}, check=False)
    assert result.failed == [vm.name]
    assert result.changed == {vm.name: 0}
    assert "this host has no virtqemud, virtproxyd, virtsecretd" in result.stdout


def test_tls_and_the_firewall_can_give_way_to_plain_tcp(lab, vm, inventory):
    variables = {"edpm_tls_certs_enabled": False, "edpm_libvirt_insecure_tcp": True, "edpm_libvirt_firewall": False}
    lab.playbook(PLAYBOOK, inventory, variables=variables)
    assert vm.sh(f"virsh -q -c qemu+tcp://{vm.fqdn}/system hostname").startswith(vm.name)
    assert vm.sh("ss -Hltn sport 16514; find /etc/pki -type f; nft list tables") == ""
