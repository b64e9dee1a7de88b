"""No key reaches the journal, where Ansible logs each module's arguments and sudo each command line."""

import pytest

from tests.support import ceph, ceph_leaks


@pytest.mark.full
def test_no_key_reaches_the_journal_after_good_and_failed_runs(lab, tmp_path):
    vm, control = lab.vm("stock"), lab.control()
    conf = (control.ceph_files / "ceph.conf").read_text()
    directory = ceph.write(tmp_path, {"ceph.conf": conf, "ceph.keyring": ceph.keyring("admin", "unknown")})
    inventory = lab.inventory([vm], variables={"edpm_ceph_client_files_source": str(directory)})

    lab.playbook("edpm.compute.ceph_client", inventory, "-vvv", "--diff")
    assert [value for _, value in ceph.secrets(vm).values()] == [ceph.key("unknown")]
    assert "the cluster refused the key" in lab.playbook("edpm.compute.rotate_ceph_key", inventory, check=False).stdout
    item = {"usage_name": "twice", "value": f"{ceph.key('text')}\t\\\n", "value_encoding": "text"}
    assert "both have" in lab.module(vm, "edpm.compute.libvirt_secret", {"secrets": [item, item]})["msg"]

    journal = vm.sh("journalctl --sync && journalctl --all --output=verbose --boot")
    for module in ("libvirt_secret", "internal_host"):
        assert f"edpm.compute.{module}" in journal
    keys = [ceph.key(seed) for seed in ("admin", "unknown", "text")]
    assert not any(ceph.shows(journal, key) for key in keys)
    assert ceph_leaks.files_with(vm, keys) == []
    assert "/etc/ceph/ceph.client.unknown.keyring" in ceph_leaks.files_with(vm, keys, test="")
