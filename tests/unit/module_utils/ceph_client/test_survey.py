import os
from types import SimpleNamespace

from ansible_collections.edpm.compute.plugins.module_utils._ceph_client.component import CephClient
from ansible_collections.edpm.compute.plugins.module_utils._system import accounts

from tests.support.layouts import Layout


def test_an_adopted_package_owns_the_keyrings_from_then_on(tmp_path, monkeypatch):
    host = Layout(tmp_path)
    monkeypatch.setattr(accounts, "user", lambda _name: SimpleNamespace(pw_uid=64060))
    assert CephClient.survey(host).keyring_owner == "root"
    host.by_hand()
    assert CephClient.survey(host).keyring_owner == "nova"
    host.write({"/a.keyring": ""})
    host.records.write("manifests/nova", {"/etc/nova/nova-edpm.conf": {}})
    host.records.write("manifests/ceph", {"/a.keyring": {}})
    assert CephClient.survey(host).keyring_owner == "root"
    os.chown(host.path("/a.keyring"), 64060, -1)
    assert CephClient.survey(host).keyring_owner == "nova"
