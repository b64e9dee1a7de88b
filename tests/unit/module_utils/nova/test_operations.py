"""A restart waits for whatever it would break."""

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError

from tests.support import layouts, nova
from tests.support.nova_machine import stamp

ALLOCATIONS = f"/resource_providers/{layouts.COMPUTE_ID}/allocations"


def server(state="active", task=None, on=nova.HOST, age=0):
    states = {"OS-EXT-STS:vm_state": state, "OS-EXT-STS:task_state": task, "OS-EXT-SRV-ATTR:host": on}
    return {"id": "1", "name": "web", "updated": stamp(age), **states}


def run_on(host, *servers):
    host.cloud.answers["/servers/detail"] = {"servers": servers}


def assert_held_up(host, operation):
    with pytest.raises(OperatorError, match=f"would break .*{operation}.* of 'web' \\(1\\)"):
        host.deploy(debug=True)
    assert (host.jobs, "debug" in host.read(nova.CONFIG)) == ([], False)


@pytest.mark.parametrize(
    ("state", "task"),
    [
        ("building", "spawning"),
        ("building", None),
        ("error", "rebuilding"),
        ("active", "resize_prep"),
        ("active", "image_uploading"),
        ("stopped", "shelving"),
    ],
)
def test_a_task_holds_up_a_restart(host, state, task):
    run_on(host, server(state, task))
    assert_held_up(host, task or state)


def test_a_build_that_is_on_its_way_to_the_host_holds_up_a_restart(host):
    host.cloud.answers[ALLOCATIONS] = {"allocations": {key: {"resources": {"VCPU": 1}} for key in ("1", "a-migration")}}
    host.cloud.answers["/servers/1"] = {"server": server("building", "scheduling", on=None)}
    assert_held_up(host, "scheduling")


@pytest.mark.parametrize("action", ["attach_volume", "detach_interface", "swap_volume"])
def test_an_attachment_holds_up_a_restart_though_it_is_no_task(host, action):
    run_on(host, server())
    event = {"event": f"compute_{action}", "finish_time": None}
    host.cloud.answers["/servers/1/os-instance-actions"] = {"instanceActions": [{"action": action, "request_id": "r"}]}
    host.cloud.answers["/servers/1/os-instance-actions/r"] = {"instanceAction": {"events": [event]}}
    assert_held_up(host, action)
    event["finish_time"] = stamp()
    assert host.deploy(debug=True)


@pytest.mark.parametrize(("status", "action"), [("confirmed", "confirmResize"), ("reverted", "revertResize")])
def test_the_end_of_a_resize_holds_up_a_restart_of_the_host_that_the_instance_has_left(host, status, action):
    migration = {"instance_uuid": "1", "migration_type": "resize", "source_compute": nova.HOST, "status": status}
    event = {"event": "compute_confirm_resize", "finish_time": None}
    host.cloud.answers["/os-migrations"] = {"migrations": [{**migration, "updated_at": stamp()}]}
    host.cloud.answers["/servers/1/os-instance-actions"] = {"instanceActions": [{"action": action, "request_id": "r"}]}
    host.cloud.answers["/servers/1/os-instance-actions/r"] = {"instanceAction": {"events": [event]}}
    with pytest.raises(OperatorError, match=f"would break the action {action} of 1"):
        host.deploy(debug=True)
    event["finish_time"] = stamp()
    assert host.deploy(debug=True)


@pytest.mark.parametrize("idle", [server(), server(task="deleting"), server(task="spawning", age=10**6)])
def test_nothing_waits_for_what_nova_resumes_or_has_abandoned(host, idle):
    run_on(host, idle)
    assert host.deploy(debug=True)


def test_the_tasks_of_a_service_that_is_down_do_not_keep_it_from_being_fixed(host):
    run_on(host, server(task="image_snapshot_pending"))
    host.cloud.service["state"] = "down"
    host.after_start = lambda _: host.cloud.service.update(state="up")
    assert host.deploy(debug=True)


def test_a_build_that_begins_while_the_files_are_written_is_waited_for_too(host):
    looks = []

    def servers(**_query):
        looks.append("debug" in host.read(nova.CONFIG))
        return {"servers": [server("building", "spawning")] * (0 < sum(looks) < 4)}

    host.cloud.answers["/servers/detail"] = servers
    host.before_job = lambda verb: verb != "stop" or sum(looks) >= 4 or pytest.fail("the build was broken")
    assert host.deploy(debug=True)


def status(host):
    return host.cloud.service["status"]


def test_the_scheduler_is_kept_off_the_host_from_before_the_wait_until_the_service_is_up(host):
    seen = []
    host.cloud.answers["/os-migrations"] = lambda **_: seen.append(status(host)) or {"migrations": []}
    host.before_job = host.after_start = lambda _verb: seen.append(status(host))
    host.deploy(debug=True)
    assert (set(seen), status(host)) == ({"disabled"}, "enabled")


def test_a_restart_that_is_held_up_leaves_the_service_enabled(host):
    run_on(host, server(task="image_uploading"))
    assert_held_up(host, "image_uploading")
    assert status(host) == "enabled"


def test_a_rollback_leaves_the_service_enabled(host):
    host.break_with("debug")
    with pytest.raises(OperatorError, match="last good configuration is back"):
        host.deploy(debug=True)
    assert status(host) == "enabled"


@pytest.mark.parametrize("variables", [{}, {"debug": True}])
def test_a_service_that_a_killed_restart_left_disabled_is_drift_and_the_next_run_enables_it(host, variables):
    host.kill_at("stop")
    with pytest.raises(KeyboardInterrupt):
        host.deploy(debug=True)
    assert "enable the service" in host.findings(**variables)
    host.deploy(**variables)
    assert status(host) == "enabled"


def test_a_restart_keeps_a_service_as_an_operator_disabled_it(host):
    host.cloud.service |= {"status": "disabled", "disabled_reason": "a fan"}
    host.deploy(debug=True)
    assert (status(host), host.cloud.service["disabled_reason"]) == ("disabled", "a fan")


def test_a_login_that_may_not_disable_the_service_still_restarts_it(host):
    host.cloud.answers["/os-services/1"] = 403
    assert host.deploy(debug=True)
    assert "could not be disabled" in "".join(host.warnings)
