"""Runs that are killed, cancelled or rolled back, with real files and a made-up systemd and control plane."""

import os
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import component as _nova_deploy
from ansible_collections.edpm.compute.plugins.module_utils._nova import unit as _nova_unit
from ansible_collections.edpm.compute.plugins.module_utils._nova import waits as _nova_watch
from ansible_collections.edpm.compute.plugins.module_utils._nova import wanted as _nova_request

from tests.support import nova, nova_stand_ins

UNIT = "nova-compute.service"


class Host:
    """starts holds the configuration that each start of the service found, or None for none of ours."""

    def __init__(self, folder):
        self.config, self.state = folder / "nova.conf", folder / "state"
        self.running, self.starts, self.killed_at, self.broken = False, [], None, {"bad"}

    def systemctl(self, _module, verb, *_):
        if verb == self.killed_at:
            self.killed_at = None
            raise KeyboardInterrupt
        if verb in ("start", "stop"):
            self.running = verb == "start"
        if verb == "start":
            self.starts.append(self.config.read_text() if self.config.exists() else None)
            (self.state / "compute_id").write_text("0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91")
        return ""

    def observe(self, _module, units):
        ours = _nova_unit.Status("active" if self.running else "inactive", True, str(len(self.starts)))
        return {unit: ours if unit == UNIT else _nova_unit.Status("inactive", False, "") for unit in units}

    def await_up(self, *_, **__):
        if self.starts[-1] in self.broken:
            raise _nova_watch.NotUpError("it exited")
        service = {"forced_down": False, "state": "up", "status": "enabled", "disabled_reason": None, "zone": "nova"}
        return service, str(len(self.starts))

    def deploy(self, text, version="1"):
        file = {"path": str(self.config), "content": text, "notify": ["nova-compute"], "owner": "nova", "group": "nova"}
        changes = {"files": [file], "folders": [], "config_path": file["path"], "state_path": str(self.state)}
        service = nova.service() | changes | {"package_version": version}
        module = SimpleNamespace(params={"service": service, "confirm": False}, check_mode=False, no_log_values=set())
        return _nova_deploy.deploy(module, _nova_request.read(module))


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    nova_stand_ins.install(monkeypatch, host, tmp_path, root=tmp_path, schema={}, log="  the cause")
    return host


def test_only_a_new_configuration_or_package_restarts(host):
    changed = [host.deploy(*given)["changed"] for given in (["a"], ["a"], ["b"], ["b", "2"], ["b", "2"])]
    assert (changed, host.starts) == ([True, False, True, True, False], ["a", "b", "b"])


def test_a_run_killed_between_the_files_and_the_restart_is_finished_by_the_next(host):
    host.deploy("a")
    host.killed_at = "stop"
    with pytest.raises(KeyboardInterrupt):
        host.deploy("b")
    assert (host.config.read_text(), host.running, host.starts) == ("b", True, ["a"])
    host.deploy("b")
    assert (host.starts, _state.owed()) == (["a", "b"], set())


def test_the_last_good_configuration_outlives_a_killed_run(host):
    host.deploy("a")
    host.killed_at = "start"
    with pytest.raises(KeyboardInterrupt):
        host.deploy("bad")
    with pytest.raises(OperatorError, match="the cause\nThe last good configuration is back"):
        host.deploy("bad")
    assert host.starts == ["a", "bad", "a"]
    assert not host.deploy("a")["changed"]


def test_a_rollback_that_fails_says_so_and_stays_owed(host):
    host.deploy("a")
    host.broken.add("a")
    with pytest.raises(OperatorError, match="did not come up either"):
        host.deploy("bad")
    assert _state.owed() == {"nova-compute"}


def test_a_first_start_has_nothing_to_go_back_to(host):
    with pytest.raises(OperatorError, match="no other good configuration"):
        host.deploy("bad")
    assert host.starts == ["bad"]


def test_an_adopted_host_goes_back_to_its_own_configuration(host):
    host.state.mkdir()
    host.systemctl(None, "start")
    with pytest.raises(OperatorError, match="The last good configuration is back"):
        host.deploy("bad")
    assert host.starts == [None, "bad", None]


def test_a_module_whose_run_is_gone_gives_up():
    reader, writer = os.pipe()
    _nova_watch.stop_if_cancelled(writer)
    os.close(reader)
    with pytest.raises(OperatorError, match="cancelled"):
        _nova_watch.stop_if_cancelled(writer)
    os.close(writer)
