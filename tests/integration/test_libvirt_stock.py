"""edpm_libvirt on a host with Debian's own packages alone, some of which are missing."""

import re

import pytest

from tests.support import certificates
from tests.support.libvirt_host import PLAYBOOK, pending, show

pytestmark = pytest.mark.full

REMOVED = "python3-libvirt sasl2-bin libvirt-clients nftables"


def test_from_missing_packages_to_tls_and_on_to_plain_tcp(lab):
    vm = lab.vm("stock")
    vm.sh(f"dpkg --remove --force-depends {REMOVED}")
    directory = "/var/lib/openstack/certs/libvirt/default"  # Where edpm-ansible puts the certificates.
    for name, text in certificates.Authority().issue(vm.fqdn).items():
        vm.sh(f"mkdir -p {directory}; cat > {directory}/{name}", input=text)
    tls = {"edpm_tls_certs_enabled": True, "edpm_libvirt_password": certificates.PASSWORD}
    inventory = lab.inventory([vm], variables=tls)

    preview = lab.playbook(PLAYBOOK, inventory, "--check")
    assert preview.changed[vm.name]
    assert all(re.search(rf'"install [^"]*{name}', preview.stdout) for name in REMOVED.split())
    assert vm.run("command -v virsh").returncode

    lab.playbook(PLAYBOOK, inventory)
    assert pending(vm) == []
    assert vm.sh(f"dpkg-query --show --showformat '${{db:Status-Status}} ' {REMOVED}").split() == ["installed"] * 4
    assert {*show(vm, "ActiveState", "libvirtd.socket", "libvirtd-tls.socket", "libvirt-guests").values()} == {"active"}
    assert vm.sh(f"virsh -q -c qemu+tls://{vm.fqdn}/system hostname").startswith(vm.name)
    assert lab.playbook(PLAYBOOK, inventory).changed == {vm.name: 0}

    result = lab.playbook(PLAYBOOK, inventory, variables={"edpm_libvirt_daemon_mode": "modular"}, check=False)
    assert (result.failed, result.changed) == ([vm.name], {vm.name: 0})
    assert "this host has no virtqemud, virtproxyd, virtsecretd" in result.stdout

    variables = {"edpm_tls_certs_enabled": False, "edpm_libvirt_insecure_tcp": True, "edpm_libvirt_firewall": False}
    lab.playbook(PLAYBOOK, inventory, variables=variables)
    assert vm.sh(f"virsh -q -c qemu+tcp://{vm.fqdn}/system hostname").startswith(vm.name)
    assert vm.sh("ss -Hltn sport 16514; find /etc/pki -type f; nft list tables") == ""
