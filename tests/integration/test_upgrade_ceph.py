"""The part of an upgrade from the first release that needs no systemd. test_upgrade.py has the whole."""

from tests.support import ceph, frozen, guests, witness


def test_an_upgrade_changes_nothing_in_two_modules_on_the_canary_too(lab, tmp_path, monkeypatch):
    canary, other = boxes = lab.box(), lab.box()
    source = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
    variables = {
        "edpm_ceph_client_files_source": str(ceph.write(tmp_path / "ceph", source)),
        "edpm_ceph_client_private_secrets": True,
        "edpm_ceph_client_probe_timeout": 1,
    }
    inventory = lab.inventory(boxes, variables=variables)
    with monkeypatch.context() as patch, witness.watching(canary) as seen:
        patch.setenv("ANSIBLE_COLLECTIONS_PATH", frozen.released_collection(tmp_path))
        lab.playbook("edpm.compute.ceph_client", inventory, variables={"edpm_serial": ["100%"]})
    assert "internal_survey" in seen.modules, "only the release has this module"
    guest = guests.start(canary, "guest")

    with witness.watching(canary) as first, witness.watching(other) as second:
        outcome = lab.playbook("edpm.compute.ceph_client", inventory)
    assert outcome.changed == {canary.name: 0, other.name: 0}
    assert f"edpm_verify for {canary.name}\n" in outcome.stdout
    assert [len(first.modules), len(second.modules)] == [witness.CONVERGED] * 2
    assert guests.pid(canary, "guest") == guest
