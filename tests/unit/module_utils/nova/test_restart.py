"""When nova-compute restarts, and runs that are killed, cancelled or rolled back."""

import json
import os
import socket

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import carry_out
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError, UnhealthyError
from ansible_collections.edpm.compute.plugins.module_utils._nova import interface, validation, waits
from ansible_collections.edpm.compute.plugins.module_utils._nova.component import Nova
from ansible_collections.edpm.compute.plugins.module_utils._system import systemd
from ansible_collections.edpm.compute.plugins.module_utils._verify import drift

from tests.support import layouts, nova
from tests.support.nova_machine import OURS

BAD = "debug = true"
DROP_IN = f"/etc/systemd/system/{OURS}.d/zz-edpm-nova.conf"


def test_only_a_new_configuration_or_package_restarts(host):
    runs = [{}, {"debug": True}, {"debug": True, "version": "2:31.0.1-1"}, {"debug": True, "version": "2:31.0.1-1"}]
    restarts = [[unit for change in host.deploy(**variables) for unit in change.restarts] for variables in runs]
    assert (restarts, len(host.starts)) == ([[], [OURS], [OURS], []], 3)


def test_a_converged_host_asks_two_questions_and_writes_nothing(host):
    before = {path: path.stat().st_mtime_ns for path in host.root.rglob("*")}
    assert list(host.component().obstacles()) == host.deploy() == []
    assert [path.rpartition("/")[2] for _, path, _ in host.cloud.calls] == ["os-services", "inventories"]
    assert {path: path.stat().st_mtime_ns for path in host.root.rglob("*")} == before


def test_the_records_keep_their_stored_names(host):
    def record(name):
        return json.loads(host.read(f"/var/lib/edpm-compute/nova/{name}.json"))["record"]

    release = record("release")["release"]
    assert record("identity").keys() == {"host", "hostname", "compute_id"}
    assert record("release").keys() == {"release", "invocation"}
    assert release.keys() == {"unit", "version", "uid", "gid", "state_path", "log_file", "files", "folders"}
    assert release["files"][0].keys() == {"path", "content", "owner", "group", "mode", "secret", "notify"}


def test_a_restart_that_an_earlier_version_left_pending_is_carried_out(host):
    host.write({"/var/lib/edpm-compute/owed/nova-compute.json": '{"format": 1, "record": {"service": "nova-compute"}}'})
    assert host.findings() == {"restart nova-compute, as its configuration changed": "owed"}
    host.deploy()
    assert (len(host.starts), host.records.pending()) == (2, set())


def test_a_run_killed_between_the_files_and_the_restart_is_finished_by_the_next(host):
    host.kill_at("stop")
    with pytest.raises(KeyboardInterrupt):
        host.deploy(debug=True)
    assert (BAD in host.read(nova.CONFIG), host.active, len(host.starts)) == (True, {OURS}, 1)
    host.deploy(debug=True)
    assert (BAD in host.starts[1], host.records.pending()) == (True, set())


def test_the_last_good_configuration_outlives_a_killed_run(host):
    host.break_with(BAD)
    host.kill_at("start")
    with pytest.raises(KeyboardInterrupt):
        host.deploy(debug=True)
    with pytest.raises(OperatorError, match="the cause\nThe last good configuration is back") as caught:
        host.deploy(debug=True)
    assert caught.value.changed
    assert [BAD in start for start in host.starts] == [False, True, False]
    assert host.deploy() == []


def test_a_rollback_that_fails_says_so_and_stays_pending(host):
    host.break_with("[DEFAULT]")
    with pytest.raises(OperatorError, match="did not come up either"):
        host.deploy(debug=True)
    assert host.records.pending() == {"nova-compute"}


def test_a_first_start_has_nothing_to_go_back_to(new_host):
    new_host.break_with(BAD)
    with pytest.raises(OperatorError, match="no other good configuration"):
        new_host.deploy(debug=True)
    assert len(new_host.starts) == 1


def test_a_restart_stops_no_unit_that_guests_depend_on(host, monkeypatch):
    monkeypatch.setitem(systemd.NEVER_STOPPED, OURS, "holds something")
    with pytest.raises(OperatorError, match="is never stopped"):
        host.deploy(debug=True)
    assert (host.active, len(host.starts)) == ({OURS}, 1)


def test_a_host_can_be_off(host):
    assert host.findings(enabled=False) == {"edpm_nova_enabled is false": "drift"}
    assert [change.restarts for change in host.deploy(enabled=False)] == [()]
    assert (host.active, host.enabled, host.records.pending(), host.deploy(enabled=False)) == (set(), set(), set(), [])


def test_a_service_that_would_not_start_at_boot_is_enabled_and_not_restarted(host):
    host.enabled.clear()
    host.deploy()
    assert (host.enabled, len(host.starts)) == ({OURS}, 1)


def test_check_mode_shows_the_options_and_no_secret(host):
    host.check_mode = True
    (change,) = host.deploy(debug=True, password="another-secret")
    assert {"+[DEFAULT] debug = true", "+[placement] password = (hidden)"} <= {*change.diff.splitlines()}
    assert "-secret" not in change.diff
    assert change.details[:3] == (nova.CONFIG, "add the option [DEFAULT] debug", "change the option [cinder] password")
    assert (host.jobs, BAD in host.read(nova.CONFIG)) == ([], False)


def test_verify_tells_drift_from_a_pending_restart_and_from_a_stopped_service(host):
    assert host.findings() == {}
    assert host.findings(debug=True) == {nova.CONFIG: "drift", "the option [DEFAULT] debug": "drift"}
    assert host.findings(version="2:31.0.1-1") == {"restart nova-compute, as its package or image changed": "owed"}
    host.active.clear()
    assert host.findings() == {}
    with pytest.raises(UnhealthyError, match="not running") as caught:
        host.component().health(alone=False)
    assert caught.value.kind == "daemon"


def test_scale_in_stops_the_service_and_takes_the_key_and_the_records(host, tmp_path):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    host.deploy(ssh_private_key=str(tmp_path / "key"))
    assert (interface.starts_at_boot(host), interface.compute_id(host, "/elsewhere")) == (True, layouts.COMPUTE_ID)
    carry_out(host, [*interface.stop(host), *Nova.retire(host)])
    assert not interface.starts_at_boot(host)
    assert not host.path("/var/lib/nova/.ssh/authorized_keys").exists()
    assert host.records.names("nova") == {"schema"}


def test_a_module_whose_run_is_gone_gives_up():
    reader, writer = os.pipe()
    waits.stop_if_cancelled(writer)
    os.close(reader)
    with pytest.raises(OperatorError, match="cancelled"):
        waits.stop_if_cancelled(writer)
    os.close(writer)


def test_an_older_unit_takes_up_how_it_stops_and_restarts_by_a_reload_alone(host):
    current = host.read(DROP_IN)
    assert {"Restart=always", "KillMode=mixed", "TimeoutStopSec=200"} <= {*current.splitlines()}
    older = current.replace("=always", "=on-failure").replace("KillMode=mixed\n", "")
    host.write({DROP_IN: older.replace("Sec=200", "Sec=75\n# Another comment.")})
    host.kill_at("daemon-reload")
    with pytest.raises(KeyboardInterrupt):
        host.deploy()
    assert [*host.findings().values()] == ["owed"]
    host.deploy()
    assert (host.read(DROP_IN), host.jobs, host.records.pending()) == (current, [("daemon-reload",)], set())


@pytest.mark.parametrize(("old", "new", "tolerated"), [("=always", "=on-failure", True), ("=0022", "=0077", False)])
def test_drift_that_needs_no_restart_does_not_keep_a_rebooted_host_out_of_service(host, tmp_path, old, new, tolerated):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    host.deploy(**(ssh := {"ssh_private_key": str(tmp_path / "key")}))
    host.write({DROP_IN: host.read(DROP_IN).replace(old, new), "/etc/shadow": "nova:!:1::::::\n"})
    (finding,) = drift.findings("edpm_nova", list(host.component(**ssh).drift(alone=False)))
    assert finding.tolerated == tolerated


def test_any_other_change_of_the_unit_restarts(host):
    host.write({DROP_IN: host.read(DROP_IN).replace("UMask=0022", "UMask=0077")})
    assert [unit for change in host.deploy() for unit in change.restarts] == [OURS]


@pytest.mark.parametrize("path", ["/etc/nova/edpm/zz.conf", "/etc/nova/edpm/providers/gold.yaml"])
def test_a_file_that_nova_would_read_beside_ours_is_drift_and_goes_with_a_backup(host, path):
    host.write({path: "theirs", "/etc/nova/edpm/notes.txt": ""})
    assert host.findings() == {f"{path} should not be there": "drift"}
    host.deploy()
    assert (host.path(path).exists(), len(host.starts)) == (False, 2)
    assert host.read(f"/var/lib/edpm-compute/backups{path}") == "theirs"


def test_such_a_file_comes_back_if_nova_cannot_do_without_it(host):
    host.write({(path := "/etc/nova/edpm/zz.conf"): "theirs"})
    host.after_start = lambda _: host.read(path) or host.active.clear()
    with pytest.raises(OperatorError, match="The last good configuration is back"):
        host.deploy()
    assert (host.read(path), host.active) == ("theirs", {OURS})


def test_a_locked_account_is_opened_to_the_migration_key_and_to_no_password(host, tmp_path):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    host.deploy(**(ssh := {"ssh_private_key": str(tmp_path / "key")}))
    host.write({"/etc/shadow": "root:*:1::::::\nnova:!:1::::::\n"})
    assert host.findings(**ssh) == {"let the user nova log in for migrations": "drift"}
    host.deploy(**ssh)
    assert host.jobs == [("usermod", "--password", "*", "nova")]


def test_a_secret_that_no_role_makes_must_be_on_the_host(host):
    theirs = {"libvirt": {"images_type": "rbd", "rbd_user": "nova", "rbd_secret_uuid": layouts.SECRET_UUID.upper()}}
    for check in (lambda: host.component(config=theirs).obstacles(), lambda: host.findings(config=theirs)):
        with pytest.raises(OperatorError, match=f"libvirt has no secret {layouts.SECRET_UUID}"):
            check()
    host.write({f"/etc/libvirt/secrets/{layouts.SECRET_UUID}.xml": ""})
    assert host.deploy(config=theirs)


def test_a_nova_before_2023_1_is_refused(new_host):
    new_host.schema = {"libvirt": {}}
    with pytest.raises(OperatorError, match=r"older than 2023\.1"):
        new_host.deploy()
    new_host.by_hand()
    with pytest.raises(OperatorError, match=r"older than 2023\.1"):
        new_host.component().obstacles()
    assert new_host.jobs == []


def test_a_host_that_was_deployed_with_such_a_nova_gets_a_warning(host):
    host.schema = {"libvirt": {}}
    assert host.deploy(version="2:26.0.0-1")
    assert "older than 2023.1" in host.warnings[0]


def test_a_host_restarts_for_barbicans_options_only_in_a_cloud_that_has_one(host):
    host.write({nova.CONFIG: host.read(nova.CONFIG).replace("\n[barbican]\nbarbican_endpoint_type = internal\n", "")})
    assert (host.findings(), host.deploy(), "barbican" in host.read(nova.CONFIG)) == ({}, [], False)
    host.cloud.catalog.append("key-manager")
    host.deploy()
    assert "barbican" in host.starts[1]


STARTED = "INFO nova.service [-] Starting compute node (version 31.0.0)"
NO_EVENTS = "WARNING nova.virt.libvirt.host [-] URI qemu:///system does not support events: internal error"


def test_a_first_start_that_gets_no_events_from_libvirt_is_followed_by_a_second(new_host):
    new_host.after_start = lambda _: new_host.log(STARTED + f"\n{NO_EVENTS}" * (len(new_host.starts) == 1))
    new_host.deploy()
    assert (len(new_host.starts), new_host.cloud.service["status"]) == (2, "enabled")
    new_host.path("/var/lib/edpm-compute/nova/events.json").unlink()
    assert (new_host.findings(), new_host.deploy()) == ({}, [])


def test_the_second_start_leaves_an_unschedulable_host_disabled_for_that_reason(new_host):
    new_host.after_start = lambda _: new_host.log(STARTED + f"\n{NO_EVENTS}" * (len(new_host.starts) == 1))
    new_host.deploy(schedulable=False)
    assert new_host.cloud.service["disabled_reason"] == "edpm_nova_schedulable is false"


def test_a_host_that_was_left_without_events_is_found_and_restarted_once(host):
    host.path("/var/lib/edpm-compute/nova/events.json").unlink()
    host.log(f"{STARTED}\n{NO_EVENTS}")
    host.after_start = lambda _: host.log(f"{STARTED}\n{NO_EVENTS}")
    assert host.findings() == {"restart nova-compute, as it gets no events from libvirt": "owed"}
    assert [len(host.deploy()) for _ in range(2)] == [2, 0]
    assert (len(host.starts), len(host.findings())) == (2, 1)


def test_edpm_ansible_can_tell_that_the_host_may_have_guests(host):
    host.path("/var/lib/openstack/nova").rmdir()
    assert len(host.findings()) == 1
    host.deploy()
    assert (host.path("/var/lib/openstack/nova").is_dir(), host.jobs) == (True, [])


def test_a_key_with_no_peer_to_trust_gets_a_warning(host, tmp_path):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    host.deploy(ssh_private_key=str(tmp_path / "key"))
    assert "trusts no peer" in host.warnings[0]


def test_a_bootc_host_gets_no_file_under_usr(host, tmp_path):
    (tmp_path / "key").write_text(nova.ssh_key()[0])
    host.write({"/run/ostree-booted": ""})
    host.user.pw_dir = "/var/lib/nova"
    variables = {"ssh_private_key": str(tmp_path / "key")}
    files = nova.files(nova.wanted(variables, libexec=Nova.survey(host).libexec))
    assert [path for path, text in files.items() if "/usr/local" in path + text] == []
    assert "/etc/edpm-compute/libexec/edpm-nova/scp" in files


def test_someone_elses_open_vswitch_gets_a_warning_while_it_is_closed_to_nova(host):
    host.write({"/run/openvswitch/db.sock": ""})
    with socket.socket() as database:
        database.bind(("127.0.0.1", 0))
        config = {"os_vif_ovs": {"ovsdb_connection": f"tcp:127.0.0.1:{database.getsockname()[1]}"}}
        wanted = nova.wanted({"config": config})
        validation.warn_of_closed_ovsdb(host, wanted)
        database.listen()
        validation.warn_of_closed_ovsdb(host, wanted)
    assert ["Nova cannot reach its database" in warning for warning in host.warnings] == [True]
