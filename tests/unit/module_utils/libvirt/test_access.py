import grp
import os

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import access
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.wanted import SocketAccess


@pytest.mark.parametrize(
    ("before", "wanted", "widen", "after"),
    [(0o666, "0660", False, 0o660), (0o660, "0666", False, 0o660), (0o660, "0666", True, 0o666)],
)
def test_a_socket_is_tightened_at_once_and_widened_only_when_allowed(tmp_path, before, wanted, widen, after):
    path = tmp_path / "socket"
    path.touch()
    path.chmod(before)
    host, socket = Host(tmp_path), SocketAccess("/socket", grp.getgrgid(os.getgid()).gr_name, wanted)
    assert bool(carry_out(host, access.plan(host, [socket], widen=widen))) == (before != after)
    assert path.stat().st_mode & 0o777 == after
