"""What verify and a drain make of Nova's and Placement's answers, for answers that a small cloud never gives."""

import json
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
NOON = "2026-01-01T12:00:00"
PAGE = 1000


class ControlPlane:
    """Like Nova, it drops an unmapped host from a page after cutting the page. Its one instance never moves."""

    def __init__(self):
        self.hosts, self.unmapped, self.calls = [f"h{number}" for number in range(2500)], {"h7"}, []

    def request(self, service, method, path, body):
        path, _, query = path.partition("?")
        self.calls.append(f"{method} {path}")
        return Response(200, json.dumps(self.answer(path, dict(parse_qsl(query)))).encode())

    def answer(self, path, query):
        hosts = self.hosts
        if path == "/os-hypervisors/detail":
            start = hosts.index(query["marker"]) + 1 if "marker" in query else 0
            mapped = [host for host in hosts[start : start + PAGE] if host not in self.unmapped]
            page = [{"id": host, "hypervisor_hostname": host, "service": {"host": host}} for host in mapped]
            return {"hypervisors": page, "hypervisors_links": [{"rel": "next"}] * (len(page) == PAGE)}
        server = {**WEB, "OS-EXT-SRV-ATTR:host": hosts[0], "updated": NOON}
        named = [host for host in hosts if query.get("host", host) == host]
        return {
            "services": [{**UP, "id": host, "host": host, "updated_at": NOON} for host in named],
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
    return plane


def verified(names):
    hosts = {name: Member(service=ExpectedService(name)) for name in names}
    return [(name, finding.kind) for name, finding in cloud.check(hosts)]


def test_verify_asks_once_for_all_hosts_and_reads_every_page(plane):
    assert verified(plane.hosts) == [("h7", "unmapped")]
    assert len(plane.calls) == 6


def test_an_answer_that_is_not_json_is_a_finding(plane, monkeypatch):
    monkeypatch.setattr(plane, "request", lambda *_: Response(200, b"<html>"))
    assert verified(["h1"]) == [("h1", "cloud")]


@pytest.mark.parametrize(("stored", "given"), [("compute-1", "Compute-1"), ("Compute-1", "compute-1")])
def test_a_host_named_in_other_letter_case_is_not_taken_for_empty(plane, stored, given):
    plane.hosts = [stored]
    assert verified([given]) == []
    node = Node("reboot", Inputs("a", {"canonical_hostname": given}.get), lambda *_: State(Job("first"), "first"))
    with pytest.raises(OperatorError, match="did not move"):
        reboot.empty(node)
    assert plane.calls.count("POST /servers/i/action") == 1
