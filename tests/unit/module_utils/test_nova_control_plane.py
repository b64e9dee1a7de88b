"""How the control plane's answers are judged. Those that a real one gives only by mishap are made up here."""

import http.server
import json
import ssl
import threading
import time
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import registration as standing
from ansible_collections.edpm.compute.plugins.module_utils._nova import unit as _nova_unit
from ansible_collections.edpm.compute.plugins.module_utils._nova import waits as _nova_watch
from ansible_collections.edpm.compute.plugins.module_utils._nova.identity import Identity
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import claim
from ansible_collections.edpm.compute.plugins.module_utils._openstack.client import Cloud, CloudError

from tests.support import certificates

ID = "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91"


def service(host="a", **changes):
    healthy = {"id": 1, "state": "up", "status": "enabled", "disabled_reason": None, "forced_down": False}
    return {"host": host, "zone": "nova", "updated_at": "0", **healthy, **changes}


class Answers:
    """Gives the answers for a path in turn, and the last one for ever."""

    def __init__(self, answers):
        self.answers = answers

    def get(self, _service, path, _query=None):
        queue = self.answers[path]
        answer = queue.pop(0) if len(queue) > 1 else queue[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "records")


@pytest.fixture
def watch(monkeypatch):
    clock = iter(range(10_000))
    monkeypatch.setattr(_nova_watch, "time", SimpleNamespace(monotonic=clock.__next__, sleep=lambda _: None))

    def await_up(*seen, inventories=None, invocations="a"):
        starts = iter(invocations + invocations[-1] * 100)
        monkeypatch.setattr(_nova_unit, "observe", lambda *_: {"u": _nova_unit.Status("active", True, next(starts))})
        cloud = Answers(
            {
                "/os-services": [item if isinstance(item, Exception) else {"services": [item]} for item in seen],
                f"/resource_providers/{ID}/inventories": [inventories or {"inventories": {"VCPU": {}}}],
            }
        )
        identity, log = SimpleNamespace(host="a", compute_id=lambda: ID), SimpleNamespace(is_hopeless=lambda: False)
        return _nova_watch.await_up(None, cloud, identity, "u", log, 20, fresh=True)[0]

    return await_up


def reports(count):
    return [service(updated_at=str(number)) for number in range(count)]


def test_a_start_counts_after_two_new_reports_even_across_an_outage(watch):
    assert watch(service(), CloudError("away"), *reports(9))["updated_at"] == "2"


@pytest.mark.parametrize(
    ("seen", "others", "message"),
    [
        (reports(1), {}, "its reports do not reach"),
        (reports(2), {}, "its reports do not reach"),
        (reports(9), {"inventories": CloudError("no", 404)}, "no resource provider"),
        (reports(9), {"invocations": "ab"}, "it exited"),
        ([*reports(2), service(updated_at="2", disabled_reason="AUTO: no libvirt")], {}, "AUTO: no libvirt"),
    ],
)
def test_a_service_that_merely_shows_as_up_is_not_enough(watch, seen, others, message):
    with pytest.raises(_nova_watch.NotUpError, match=message):
        watch(*seen, **others)


def test_each_host_of_a_batch_gets_its_own_verdict():
    ours = {"status": "disabled", "disabled_reason": standing.DISABLED_REASON}
    services = [
        service("fine"),
        service("by-operator", status="disabled", disabled_reason="repair"),
        service("by-us", **ours),
        service("down", state="down"),
        service("unprovided"),
        service("misplaced"),
    ]
    names = [*(item["host"] for item in services), "absent"]
    providers = [{"uuid": name} for name in names if name != "unprovided"]
    cloud = Answers(
        {"/os-services": [{"services": services}], "/resource_providers": [{"resource_providers": providers}]}
    )
    wishes = [SimpleNamespace(host=name, zone="z" if name == "misplaced" else None, schedulable=True) for name in names]
    assert standing.confirmed(cloud, [claim(wish, wish.host) for wish in wishes]) == ["fine", "by-operator"]


def test_only_living_migrations_hold_up_a_restart():
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000000", time.gmtime())
    rows = [("new", "accepted", None), ("old", "running", "2001-01-01T00:00:00"), ("idle", "finished", now)]
    found = [
        {"instance_uuid": name, "status": status, "updated_at": at, "created_at": now} for name, status, at in rows
    ]
    assert standing.migrations_in_flight(Answers({"/os-migrations": [{"migrations": found}]}), "a") == [
        "new (accepted)"
    ]


def test_a_host_is_not_taken_out_of_someone_elses_aggregate():
    aggregate = {"id": 1, "name": "rack-7", "availability_zone": "south", "hosts": ["a"]}
    cloud = Answers({"/os-aggregates": [{"aggregates": [aggregate]}]})
    with pytest.raises(OperatorError, match="the aggregate rack-7 keeps a in the zone south"):
        standing.arrange(cloud, service(zone="south"), "north", True, check_mode=False)


def test_a_reinstalled_or_copied_host_is_noticed(tmp_path):
    cloud = Answers({f"/os-hypervisors/{ID}": [{"hypervisor": {"service": {"host": "a"}}}]})
    with pytest.raises(OperatorError, match="set edpm_nova_compute_id"):
        Identity("a", tmp_path, None).check_newcomer(cloud, service())
    (tmp_path / "compute_id").write_text(ID)
    Identity("a", tmp_path, None).check_newcomer(cloud, service())
    with pytest.raises(OperatorError, match="as the host a, not b"):
        Identity("b", tmp_path, None).check_newcomer(cloud, None)


@pytest.fixture
def keystone(tmp_path):
    """An HTTPS server that plays Keystone and Placement. Yields its URL and its authority."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            points = [{"interface": "public", "region_id": "north", "url": url}]
            self.answer({"token": {"catalog": [{"type": "placement", "endpoints": points}]}})

        def do_GET(self):
            self.answer({"token": self.headers["X-Auth-Token"]})

        def answer(self, body):
            self.send_response(200)
            self.send_header("X-Subject-Token", "issued")
            self.send_header("Content-Length", str(len(text := json.dumps(body).encode())))
            self.end_headers()
            self.wfile.write(text)

    texts = certificates.Authority().issue("127.0.0.1")
    (tmp_path / "server.pem").write_text(texts["tls.crt"] + texts["tls.key"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url, texts["ca.crt"]
        server.shutdown()


def test_the_apis_are_found_by_region_and_trusted_by_the_bundle(keystone):
    url, authority = keystone

    def ask(bundle, region):
        options = {"auth_url": url, "region_name": region}
        return Cloud({"password": "p", "options": options, "ca_bundle": bundle}).get("placement", "/")

    assert ask(authority, "north") == {"token": "issued"}
    with pytest.raises(CloudError, match="CERTIFICATE_VERIFY_FAILED"):
        ask(None, "north")
    with pytest.raises(CloudError, match=r"endpoint in south \(it has: public in north\)"):
        ask(authority, "south")
