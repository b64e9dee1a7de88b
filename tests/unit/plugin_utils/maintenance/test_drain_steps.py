"""What verify and a drain make of Nova's and Placement's answers, for answers that a small cloud never gives."""

import json
import time
from urllib.parse import parse_qsl

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._maintenance.state import Job, State
from ansible_collections.edpm.compute.plugins.module_utils._nova.interface import ExpectedService
from ansible_collections.edpm.compute.plugins.module_utils._openstack.api import Api
from ansible_collections.edpm.compute.plugins.module_utils._openstack.transport import Response
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.node import Node
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack import sdk
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import cloud
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.member import Member

UP = {"forced_down": False, "state": "up", "status": "enabled", "disabled_reason": None, "zone": "nova"}
WEB = {"id": "i", "name": "web", "OS-EXT-STS:vm_state": "active", "OS-EXT-STS:task_state": None}
FLAVOR = {"ram": 64 << 10, "disk": 20, "ephemeral": 0, "swap": 0}
NOON = "2026-01-01T12:00:00"
PAGE = 1000


class ControlPlane:
    """Like Nova, it drops an unmapped host from a page after cutting the page. Its one instance never moves."""

    def __init__(self):
        self.hosts, self.unmapped, self.calls = [f"h{number}" for number in range(2500)], {"h7"}, []
        self.lost, self.fails = [], lambda method, path: False

    def request(self, service, method, path, *_):
        path, _, query = path.partition("?")
        self.calls.append(f"{method} {path}")
        if self.fails(method, path):
            return Response(500, b"")
        return Response(200, json.dumps(self.answer(path, dict(parse_qsl(query)))).encode())

    def answer(self, path, query):
        hosts = self.hosts
        if path == "/os-hypervisors/detail":
            start = hosts.index(query["marker"]) + 1 if "marker" in query else 0
            mapped = [host for host in hosts[start : start + PAGE] if host not in self.unmapped]
            page = [{"id": host, "hypervisor_hostname": host, "service": {"host": host}} for host in mapped]
            return {"hypervisors": page, "hypervisors_links": [{"rel": "next"}] * (len(page) == PAGE)}
        server = {**WEB, "OS-EXT-SRV-ATTR:host": hosts[0], "updated": NOON, "flavor": FLAVOR}
        named = [host for host in hosts if query.get("host", host) == host]
        return {
            "services": [{**UP, "id": host, "host": host, "updated_at": NOON} for host in named]
            + [{"host": host} for host in self.lost if "host" not in query],
            "servers": [server],
            "server": server,
            "resource_providers": [{"uuid": host, "name": host, "parent_provider_uuid": None} for host in hosts],
            "migrations": [],
            "allocations": {},
        }


@pytest.fixture
def plane(monkeypatch):
    plane = ControlPlane()
    monkeypatch.setattr(sdk, "connect", lambda _: Api(plane))
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return plane


def node(name, **variables):
    return Node("reboot", Inputs("a", {"canonical_hostname": name, **variables}.get), lambda *_: State(Job("1"), "1"))


def verified(names):
    hosts = {name: Member(service=ExpectedService(name)) for name in names}
    return [(name, finding.kind) for name, finding in cloud.check(hosts)]


def test_verify_asks_once_for_all_hosts_and_reads_every_page(plane):
    assert verified(plane.hosts) == [("h7", "unmapped")]
    assert len(plane.calls) == 7


def test_an_answer_that_is_not_json_is_a_finding(plane, monkeypatch):
    monkeypatch.setattr(plane, "request", lambda *_: Response(200, b"<html>"))
    assert verified(["h1"]) == [("h1", "cloud")]


@pytest.mark.parametrize(("stored", "given"), [("compute-1", "Compute-1"), ("Compute-1", "compute-1")])
def test_a_host_named_in_other_letter_case_is_not_taken_for_empty(plane, stored, given):
    plane.hosts = [stored]
    assert verified([given]) == []
    with pytest.raises(OperatorError, match="did not move"):
        reboot.empty(node(given))
    assert plane.calls.count("POST /servers/i/action") == 1


@pytest.mark.parametrize(("failures", "message"), [(1, "did not move"), (99, "with 500")])
def test_a_request_that_came_to_nothing_is_repeated_and_gets_no_instance_shut_down(plane, failures, message):
    plane.hosts, post = ["a"], "POST /servers/i/action"
    plane.fails = lambda method, _: method == "POST" and plane.calls.count(post) <= failures
    with pytest.raises(OperatorError, match=message):
        reboot.empty(node("a", edpm_reboot_shutdown_guests=failures > 1))
    assert 2 <= plane.calls.count(post) <= 6


def test_a_cell_that_is_down_is_a_finding_for_its_own_hosts_alone(plane):
    plane.lost, plane.fails = ["far"], lambda _, path: path.startswith("/os-hypervisors")
    assert verified(["h1", "FAR", "unknown"]) == [("FAR", "cloud"), ("unknown", "service")]


@pytest.mark.parametrize(("given", "least", "most"), [(None, 84 * 800, 90 * 800), (100, 100, 110)])
def test_a_large_instance_gets_as_long_as_nova_gives_it_unless_the_operator_says(
    plane, monkeypatch, given, least, most
):
    plane.hosts, clock = ["a"], [0]

    def sleep(seconds):
        clock[0] += seconds if given else 100
        monkeypatch.setitem(WEB, "OS-EXT-STS:task_state", None if aborts() else "migrating")

    def aborts():
        return plane.calls.count("DELETE /servers/i/migrations/7")

    def request(service, method, path, *_):
        if method == "POST":
            sleep(0)
        if path.startswith("/os-migrations?instance_uuid"):
            found = {"id": 7, "instance_uuid": "i", "migration_type": "live-migration", "source_compute": "a"}
            found |= {"status": "cancelled" if aborts() else "running", "updated_at": NOON}
            return Response(200, json.dumps({"migrations": [found]}).encode())
        return ControlPlane.request(plane, service, method, path)

    monkeypatch.setattr(plane, "request", request)
    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with pytest.raises(OperatorError, match="was aborted"):
        reboot.empty(node("a", edpm_reboot_drain_timeout=given))
    assert (aborts(), least <= clock[0] <= most) == (1, True)


def test_a_reboot_finds_its_hosts_provider_while_another_cell_is_down(plane):
    plane.hosts, plane.lost, plane.fails = ["a"], ["far"], lambda _, path: path.startswith("/os-hypervisors")
    rebooting = node("a")
    rebooting.state = State(compute_id="a")
    assert rebooting.service().host == "a"
    assert rebooting.hypervisors == {"a": "a"}
