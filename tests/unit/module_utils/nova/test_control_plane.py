"""What the control plane's answers mean. Those that a real one gives only by mishap are made up here."""

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError, UnhealthyError
from ansible_collections.edpm.compute.plugins.module_utils._openstack.reasons import UNSCHEDULABLE

from tests.support import layouts, nova
from tests.support.nova_machine import OURS, ControlPlane, stamp

INVENTORIES = f"/resource_providers/{layouts.COMPUTE_ID}/inventories"
OUTAGE = "ERROR nova.scheduler.client.report [req-1] Failed to retrieve resource provider tree. Got {status}: away.\n"
NO_RESOURCES = "ERROR nova.compute.manager Error updating resources for node a.: nova.exception.Failed\n"


def migration(name, status, age=0):
    kind = {"migration_type": "resize", "source_compute": nova.HOST}
    return {"instance_uuid": name, "status": status, "updated_at": None, "created_at": stamp(age), **kind}


def test_a_start_counts_after_two_new_reports(host):
    host.after_start = lambda _: setattr(host.cloud, "reports", 0)
    host.deploy(debug=True)
    assert host.cloud.reports == 3


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda host: setattr(host.cloud, "reporting", False), "its reports do not reach"),
        (lambda host: setattr(host.cloud, "service", None), "lists no service"),
        (lambda host: host.cloud.answers.pop(INVENTORIES, None), "no resource provider"),
        (lambda host: host.cloud.service.update(disabled_reason="AUTO: no libvirt"), "AUTO: no libvirt"),
        (lambda host: host.log("ERROR amqp ACCESS_REFUSED"), "it logged an error"),
        (lambda host: host.log("ERROR nova.compute.manager Error updating resources for node a"), "it logged an error"),
        (lambda host: setattr(host, "starts", _Crashing(host.starts)), "it exited"),
    ],
)
def test_a_service_that_merely_shows_as_up_is_not_enough(host, mishap, message):
    host.after_start = lambda _: mishap(host)
    with pytest.raises(OperatorError, match=f"^nova-compute did not come up: .*{message}"):
        host.deploy(debug=True)


class _Crashing(list):
    """Each look finds that systemd has started the service once more."""

    def __len__(self):
        self.append(self[-1])
        return super().__len__()


@pytest.mark.parametrize(("state", "message"), [({"state": "down"}, "as down"), ({"forced_down": True}, "forced down")])
def test_a_running_service_that_does_not_work_is_unhealthy(host, state, message):
    host.cloud.service |= state
    for check in (host.deploy, lambda: host.component().health(alone=True)):
        with pytest.raises(UnhealthyError, match=message) as caught:
            check()
        assert caught.value.kind == "service"
    assert host.jobs == []


@pytest.mark.parametrize("path", ["/os-services", "/"])
def test_nothing_is_stopped_while_the_control_plane_is_away(host, path):
    host.cloud.answers[path] = 503
    with pytest.raises(OperatorError, match=r"with 503.*Nothing was changed") as caught:
        host.deploy(debug=True)
    assert (host.jobs, host.records.pending(), caught.value.changed) == ([], set(), False)


def test_only_living_migrations_hold_up_a_restart(host):
    rows = [migration("new", "accepted"), migration("old", "running", age=10**6), migration("idle", "finished")]
    host.cloud.answers["/os-migrations"] = {"migrations": rows}
    with pytest.raises(OperatorError, match=r"would break the migration of new \(accepted\), which"):
        host.deploy(debug=True)
    assert (host.jobs, "debug" in host.read(nova.CONFIG)) == ([], False)
    assert host.deploy(debug=True, migration_wait=-1)


@pytest.mark.parametrize(("reason", "calls"), [("repair", 0), (UNSCHEDULABLE, 1)])
def test_only_a_service_that_we_disabled_is_enabled(host, reason, calls):
    host.cloud.service |= {"status": "disabled", "disabled_reason": reason}
    assert len(host.findings()) == len(host.deploy()) == calls
    assert host.cloud.calls.count(("PUT", "/os-services/1", {"status": "enabled"})) == calls


def test_a_host_is_not_taken_out_of_someone_elses_aggregate(host):
    aggregate = {"id": 1, "name": "rack-7", "availability_zone": "south", "hosts": [nova.HOST]}
    host.cloud.answers["/os-aggregates"] = {"aggregates": [aggregate]}
    with pytest.raises(OperatorError, match=f"the aggregate rack-7 keeps {nova.HOST} in the zone south"):
        host.deploy(availability_zone="north")


def test_a_reinstalled_host_needs_its_compute_id(new_host):
    new_host.cloud.service = ControlPlane().service
    with pytest.raises(OperatorError, match="set edpm_nova_compute_id"):
        new_host.deploy()
    new_host.before_job = lambda verb: verb != "start" or new_host.path("/var/lib/nova/compute_id").stat()
    assert new_host.deploy(compute_id=layouts.COMPUTE_ID)


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_one_failure_of_placement_rolls_nothing_back(host, status):
    host.after_start = lambda _: host.log(OUTAGE.format(status=status) + NO_RESOURCES)
    host.deploy(debug=True)
    assert len(host.starts) == 2


def test_a_failure_of_placement_excuses_no_later_error(host):
    host.after_start = lambda _: host.log(OUTAGE.format(status=503) + NO_RESOURCES * 2)
    with pytest.raises(OperatorError, match="it logged an error"):
        host.deploy(debug=True)


def test_a_start_that_met_such_a_failure_is_left_to_systemd_to_repeat(host):
    def exit_once(_verb):
        host.log(OUTAGE.format(status=503))
        host.active.clear()
        host.after_sleep = lambda: host.active.add(OURS)

    host.after_start = exit_once
    host.deploy(debug=True)
    assert "debug" in host.read(nova.CONFIG)
