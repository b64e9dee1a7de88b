"""Taking over from edpm-ansible's container, with real files and a made-up systemd and control plane."""

import os
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import component as _nova_deploy
from ansible_collections.edpm.compute.plugins.module_utils._nova import existing as _nova_former
from ansible_collections.edpm.compute.plugins.module_utils._nova import identity as _nova_identity
from ansible_collections.edpm.compute.plugins.module_utils._nova import ownership as _nova_ownership
from ansible_collections.edpm.compute.plugins.module_utils._nova import unit as _nova_unit
from ansible_collections.edpm.compute.plugins.module_utils._nova import waits as _nova_watch
from ansible_collections.edpm.compute.plugins.module_utils._nova import wanted as _nova_request

from tests.support import layouts, nova, nova_stand_ins
from tests.support.layouts import OLDER_UNIT, QUADLET

THEIRS, OURS = "edpm_nova_compute.service", "nova-compute.service"
UP = {"forced_down": False, "state": "up", "status": "enabled", "disabled_reason": None, "zone": "nova"}


class Host(layouts.Layout):
    """As in systemd, a unit exists from the reload after its file is written, and a quadlet cannot be enabled."""

    def __init__(self, root, unit_file):
        super().__init__(root)
        self.by_edpm_ansible(unit_file, running=False)
        self.unit_file, self.config = self.at(unit_file), self.at(nova.CONFIG)
        self.quadlet = unit_file == QUADLET
        self.loaded, self.active, self.enabled = {THEIRS, OURS}, {THEIRS}, set() if self.quadlet else {THEIRS}
        self.calls_left, self.broken = -1, False

    def systemctl(self, _module, verb, *words):
        self.calls_left -= 1
        if self.calls_left == -1:
            raise KeyboardInterrupt
        if verb == "show":
            return "yes" if self.config.exists() and self.loaded != self._on_disk() else "no"
        if verb == "daemon-reload":
            self.loaded = self._on_disk()
            return ""
        unit = words[-1]
        if unit not in self.loaded or (self.quadlet and unit == THEIRS and verb == "enable"):
            raise OperatorError(f"cannot {verb} {unit}")
        if verb == "start":
            assert not self.active, "two services would run"
        changed = self.active if verb in ("start", "stop") else self.enabled
        (changed.add if verb in ("start", "enable") else changed.discard)(unit)
        self.active -= {unit} if "--now" in words else set()
        return ""

    def _on_disk(self):
        return {OURS, *[THEIRS] * self.unit_file.exists()}

    def observe(self, _module, units):
        return {
            unit: _nova_unit.Status(
                "active" if unit in self.active else "inactive",
                unit in self.enabled,
                unit,
                generated=self.quadlet and unit == THEIRS and unit in self.loaded,
            )
            for unit in units
        }

    def await_up(self, _module, _cloud, _identity, unit, *_, **__):
        if self.broken and unit == OURS:
            raise _nova_watch.NotUpError("it exited")
        return UP, unit

    def deploy(self, check_mode=False):
        files = [{"path": str(self.config), "content": "[DEFAULT]\ndebug = true\n", "notify": ["nova-compute"]}]
        paths = {"config_path": str(self.config), "state_path": str(self.at("/var/lib/nova"))}
        service = nova.service() | paths | {"files": files, "folders": [], "package_version": "1"}
        params = {"service": service, "confirm": False}
        module = SimpleNamespace(params=params, check_mode=check_mode, no_log_values=set())
        return _nova_deploy.deploy(module, _nova_request.read(module))

    def assert_adopted(self):
        assert (self.active, self.enabled, self.loaded, _state.owed()) == ({OURS}, {OURS}, {OURS}, set())
        assert (_state.STATE_DIR / f"backups{self.unit_file}").read_text() == "[Unit]\nDescription=theirs\n"
        assert self.at("/var/lib/nova/compute_id").read_text() == layouts.COMPUTE_ID
        assert not self.deploy()["changed"]


@pytest.fixture(params=[QUADLET, OLDER_UNIT])
def host(request, tmp_path, monkeypatch):
    host = Host(tmp_path / "root", request.param)
    schema = {"compute": {"cpu_dedicated_set": {}}}
    nova_stand_ins.install(monkeypatch, host, tmp_path, root=host.root, schema=schema, log="")
    monkeypatch.setattr(_nova_former, "CONFIG", str(host.config))
    return host


def test_check_mode_shows_what_goes(host):
    diff = host.deploy(check_mode=True)["diff"]["prepared"]
    for line in (f"{THEIRS} stops", f"backups{host.unit_file}", "-[compute] cpu_dedicated_set = 4-15"):
        assert line in diff
    assert (host.active, host.unit_file.exists(), _state.STATE_DIR.exists()) == ({THEIRS}, True, False)


@pytest.mark.parametrize("calls", range(5))
def test_a_takeover_that_is_killed_at_any_call_to_systemd_is_finished_by_the_next_run(host, calls):
    host.calls_left = calls
    with pytest.raises(KeyboardInterrupt):
        host.deploy()
    host.deploy()
    host.assert_adopted()


def test_the_container_comes_back_if_ours_does_not_come_up(host):
    host.broken = True
    with pytest.raises(OperatorError, match="The last good configuration is back"):
        host.deploy()
    assert (host.active, host.config.exists(), OURS in host.enabled) == ({THEIRS}, False, False)
    assert _nova_former.find().program is None
    host.broken = False
    host.deploy()
    host.assert_adopted()


def test_ours_is_not_started_beside_a_service_that_outlived_its_unit(host):
    host.start("python3 /usr/bin/nova-compute", "libpod-1.scope", container={})
    with pytest.raises(OperatorError, match=r"another nova-compute \(process 700\) still runs"):
        host.deploy()
    assert not host.active


def test_an_immutable_compute_id_that_must_change_hands_stops_the_run_first(host):
    file = host.at("/var/lib/nova/compute_id")
    os.chown(file.parent, 42436, 42436)
    subprocess.run(["chattr", "+i", file], check=True)
    try:
        with pytest.raises(OperatorError, match="chattr -i"):
            host.deploy()
    finally:
        subprocess.run(["chattr", "-i", file], check=True)
    assert host.active == {THEIRS}
    host.deploy()
    host.assert_adopted()


def test_check_mode_asks_whose_compute_id_it_is(host, monkeypatch):
    monkeypatch.setattr(_nova_identity, "_owner", lambda *_: "other.example.com")
    with pytest.raises(OperatorError, match="set canonical_hostname to other"):
        host.deploy(check_mode=True)


@pytest.mark.parametrize(("instances", "mount"), [("outside", ""), ("nova/in", "nova"), ("nova/in", "nova/in")])
def test_a_new_user_number_is_refused_where_the_folders_cannot_follow(tmp_path, monkeypatch, instances, mount):
    monkeypatch.setattr(_nova_ownership, "_network_mounts", lambda: {str(tmp_path / mount)} if mount else set())
    folders = tmp_path / "nova", tmp_path / instances
    for folder in folders:
        folder.mkdir()
        os.chown(folder, 64060, 64060)
    _nova_ownership.check_hand_over(*folders, 64060)
    with pytest.raises(OperatorError, match="from number 64060 to 42436"):
        _nova_ownership.check_hand_over(*folders, 42436)
