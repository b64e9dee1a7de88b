"""Which versions of Nova an update accepts."""

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import upgrade
from ansible_collections.edpm.compute.plugins.module_utils._openstack.transport import Response

from tests.support.nova_machine import OURS


def ask(host, monkeypatch, installed, microversion, new, **variables):
    def flavors(*request):
        return Response(200, b'{"flavors": []}') if int(request[-1][2:]) <= microversion else Response(406, b"")

    monkeypatch.setattr(host.cloud, "request", flavors)
    monkeypatch.setattr(upgrade, "_version", lambda *_: installed)
    return list(host.component(version=new, **variables).before_upgrade({"python3-nova": new}))


@pytest.mark.parametrize(
    ("installed", "microversion", "new", "stated"),
    [
        ("30.0.0", 96, "2:30.2.1-1", 0),
        ("29.0.0", 100, "2:31.0.0-6", 0),
        ("29.0.0", 100, "1:30.0.0-0.el9", 0),
        ("31.0.0", 100, "32.0.0~rc1-1", 32),
    ],
)
def test_a_version_that_the_control_plane_has_is_accepted_and_its_restart_foretold(
    host, monkeypatch, installed, microversion, new, stated
):
    host.check_mode = True
    (change,) = ask(host, monkeypatch, installed, microversion, new, edpm_nova_control_plane_version=stated)
    assert change.restarts == (OURS,)


@pytest.mark.parametrize(
    ("installed", "microversion", "new", "message"),
    [
        ("30.0.0", 96, "2:31.0.0-6", "31.0.0-6 is newer than the control plane's.*lacks the microversion 2.97"),
        ("29.0.0", 96, "2:30.0.0-1", "set edpm_nova_control_plane_version to 30"),
        ("31.0.0", 100, "2:32.0.0-1", "set edpm_nova_control_plane_version to 32"),
    ],
)
def test_a_newer_one_is_refused(host, monkeypatch, installed, microversion, new, message):
    with pytest.raises(OperatorError, match=message):
        ask(host, monkeypatch, installed, microversion, new)
