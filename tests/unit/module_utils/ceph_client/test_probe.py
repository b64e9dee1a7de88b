from ansible_collections.edpm.compute.plugins.module_utils._ceph_client import probe
from ansible_collections.edpm.compute.plugins.module_utils._ceph_client.wanted import Cluster, User
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host

from tests.support import ceph


def test_only_keys_that_may_replace_one_are_tried(tmp_path):
    changed, new, adopted, same = users = [
        User("ceph", name, ceph.key(name), f"uuid-{name}") for name in ("changed", "new", "adopted", "same")
    ]
    keyrings = {f"{changed.full_name}.keyring": new.keyring, f"{same.full_name}.keyring": same.keyring}
    ceph.write(tmp_path / "etc/ceph", {"ceph.conf": ceph.conf(), **keyrings})
    secrets = {f"{user.uuid}.xml": f"<secret><uuid>{user.uuid}</uuid></secret>" for user in (adopted, same)}
    ceph.write(tmp_path / "etc/libvirt/secrets", secrets)
    cluster = Cluster("ceph", ceph.FSID, ceph.conf(), tuple(users))
    assert probe.with_replacing_keys(Host(tmp_path), cluster).users == (changed, adopted)
