import grp
import os

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.access import set_access


@pytest.mark.parametrize(
    ("before", "wanted", "widen", "after"),
    [(0o666, "0660", False, 0o660), (0o660, "0666", False, 0o660), (0o660, "0666", True, 0o666)],
)
def test_a_socket_is_tightened_at_once_and_widened_only_when_allowed(tmp_path, before, wanted, widen, after):
    path = tmp_path / "socket"
    path.touch()
    path.chmod(before)
    socket = {"path": str(path), "group": grp.getgrgid(os.getgid()).gr_name, "mode": wanted}
    assert bool(set_access([socket], widen=widen, check_mode=False)) == (before != after)
    assert path.stat().st_mode & 0o777 == after
