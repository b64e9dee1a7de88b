"""What the controller makes of Nova's and Placement's answers, for answers that a small cloud never gives."""

from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot as _reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.job import Visit
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack import connection as _cloud
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack.compute import ComputeApi
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import cloud as _verify_cloud

UP = {"forced_down": False, "state": "up", "status": "enabled", "disabled_reason": None, "zone": "nova"}
PAGE = 1000


class ControlPlane:
    """Like Nova, it finds a host in any letter case, and drops an unmapped host from a page after cutting the page."""

    def __init__(self):
        self.hosts, self.unmapped, self.calls = [f"h{number}" for number in range(2500)], {"h7"}, []

    def request(self, path, method, params=None, **_):
        self.calls.append(f"{method} {path}")
        return SimpleNamespace(ok=True, status_code=200, content=b"...", json=lambda: self.answer(path, params or {}))

    def answer(self, path, params):
        hosts = [host for host in self.hosts if params.get("host", host).lower() == host.lower()]
        if path == "/os-hypervisors/detail":
            start = hosts.index(params["marker"]) + 1 if "marker" in params else 0
            mapped = [host for host in hosts[start : start + PAGE] if host not in self.unmapped]
            page = [{"id": host, "hypervisor_hostname": host, "service": {"host": host}} for host in mapped]
            return {"hypervisors": page, "hypervisors_links": [{"rel": "next"}] * (len(page) == PAGE)}
        active = {"id": "i", "name": "web", "OS-EXT-STS:vm_state": "active", "OS-EXT-STS:task_state": None}
        return {
            "services": [{**UP, "id": host, "host": host} for host in hosts],
            "servers": [{**active, "OS-EXT-SRV-ATTR:host": host} for host in hosts],
            "aggregates": [{"name": "east", "hosts": hosts}],
            "resource_providers": [{"uuid": host} for host in hosts],
            "migrations": [],
            "allocations": {},
        }


@pytest.fixture
def cloud(monkeypatch):
    plane = ControlPlane()
    monkeypatch.setattr(_cloud, "connect", lambda _: SimpleNamespace(compute=plane, placement=plane))
    return plane


def verified(names):
    hosts = {name: {"name": name, "cloud": "", "zone": None, "schedulable": True} for name in names}
    return [(name, finding.kind) for name, finding in _verify_cloud.check(hosts)]


def test_verify_asks_once_for_all_hosts_and_reads_every_page(cloud):
    assert verified(cloud.hosts) == [("h7", "unmapped")]
    assert len(cloud.calls) == 6


def test_a_hypervisor_is_found_beyond_a_page_that_has_lost_its_link(cloud):
    assert ComputeApi("").nodes("h2400") == {"h2400": "h2400"}


def test_an_answer_that_is_not_json_is_a_finding(cloud, monkeypatch):
    def web_page(path, params):
        raise ValueError("Expecting value")

    monkeypatch.setattr(cloud, "answer", web_page)
    assert verified(["h1"]) == [("h1", "cloud")]


@pytest.mark.parametrize(("stored", "given"), [("compute-1", "Compute-1"), ("Compute-1", "compute-1")])
def test_a_host_named_in_other_letter_case_is_not_taken_for_empty(cloud, stored, given):
    cloud.hosts, api = [stored], ComputeApi("")
    assert [instance.id for instance in api.instances(given)] == ["i"]
    assert (list(api.nodes(given)), api.aggregates(given), verified([given])) == ([stored], ["east"], [])


def test_an_instance_that_stays_on_a_host_named_in_other_letter_case_has_not_moved(cloud, monkeypatch):
    cloud.hosts = ["compute-1"]
    found = {"job": {"boot_id": "first"}, "boot_id": "first"}
    inputs = Inputs("a", {"canonical_hostname": "COMPUTE-1"}.get)
    visit = Visit(inputs, lambda _: {"found": found}, print, found, check_mode=False)
    monkeypatch.setattr(visit.api, "instance", lambda _: visit.api.instances("compute-1")[0])
    monkeypatch.setattr(visit.api, "last_failure", lambda _: "it is pinned")
    with pytest.raises(OperatorError, match="did not move: it is pinned"):
        _reboot.empty(visit)
    assert cloud.calls.count("POST /servers/i/action") == 1
