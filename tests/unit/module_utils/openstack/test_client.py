"""A host's way to the APIs, against an HTTPS server that plays Keystone and Placement."""

import http.server
import json
import ssl
import threading
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._openstack import transport
from ansible_collections.edpm.compute.plugins.module_utils._openstack.api import Api
from ansible_collections.edpm.compute.plugins.module_utils._openstack.client import Client, Login
from ansible_collections.edpm.compute.plugins.module_utils._openstack.transport import ApiError

from tests.support import certificates


class Handler(http.server.BaseHTTPRequestHandler):
    """The server's mishaps are the statuses of its next answers, or None for a dropped connection."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins += self.path.endswith("/tokens")
        points = [{"interface": "public", "region_id": "north", "url": self.server.url}]
        self.answer(200, {"token": {"catalog": [{"type": "placement", "endpoints": points}]}})

    def do_GET(self):
        self.answer(200 if self.headers["X-Auth-Token"] == str(self.server.logins) else 401, {"inventories": {"a": 1}})

    def answer(self, status, body):
        if status := self.server.mishaps.pop(0) if self.server.mishaps else status:
            self.send_response(status)
            self.send_header("X-Subject-Token", str(self.server.logins))
            self.send_header("Content-Length", str(len(text := json.dumps(body).encode())))
            self.end_headers()
            self.wfile.write(text)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: None))
    texts = certificates.Authority().issue("127.0.0.1")
    (tmp_path / "server.pem").write_text(texts["tls.crt"] + texts["tls.key"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.authority = f"https://127.0.0.1:{server.server_port}", texts["ca.crt"]
        server.logins, server.mishaps = 0, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def api(server, region="north", trusted=True):
    return Api(Client(Login("p", {"auth_url": server.url, "region_name": region}, server.authority * trusted or None)))


def test_the_apis_are_found_by_region_and_trusted_by_the_bundle(server):
    assert api(server).has_inventory("a")
    with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
        api(server, trusted=False).check_placement()
    with pytest.raises(ApiError, match=r"endpoint in south \(it has: public in north\)"):
        api(server, "south").check_placement()


def test_one_login_serves_until_its_token_expires(server):
    client = api(server)
    assert [client.has_inventory("a"), client.has_inventory("b"), server.logins] == [True, True, 1]
    server.logins += 1
    assert [client.has_inventory("a"), server.logins] == [True, 3]


@pytest.mark.parametrize("mishap", [500, 502, 503, 504, None])
@pytest.mark.parametrize("after", [0, 1], ids=["login", "query"])
def test_a_passing_failure_is_tried_again(server, after, mishap):
    server.mishaps = [*[200] * after, mishap]
    assert api(server).has_inventory("a")


def test_a_lasting_failure_is_an_error_and_a_post_is_sent_once(server):
    server.mishaps = [200, *[503] * 20]
    with pytest.raises(ApiError, match="answered GET / with 503"):
        api(server).check_placement()
    server.mishaps = [200, 503]
    with pytest.raises(ApiError, match="with 503"):
        api(server)._call("placement", "POST", "/allocations", {})


@pytest.mark.parametrize(("status", "message"), [(401, "refuses the user"), (404, "answered the login with 404")])
def test_a_login_that_fails_is_not_taken_for_an_answer(server, status, message):
    server.mishaps = [status]
    with pytest.raises(ApiError, match=message):
        api(server).has_inventory("a")
