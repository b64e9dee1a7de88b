"""How the controller logs in, against a Keystone that answers as it is told."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import openstack.config.loader
import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack import sdk


class Keystone(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(self.server.statuses.pop(0))

    def log_message(self, *_):
        pass


@pytest.fixture
def clouds(tmp_path, monkeypatch):
    monkeypatch.setattr(openstack.config.loader, "CONFIG_FILES", [str(tmp_path / "clouds.yaml")])
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "clouds.yaml"


def test_a_login_is_repeated_after_a_servers_failure_and_not_after_a_refusal(clouds):
    with HTTPServer(("127.0.0.1", 0), Keystone) as server:
        server.statuses = [500, 502, 504, 401, 500]
        auth = {"auth_url": f"http://127.0.0.1:{server.server_port}/v3", "user_id": "u", "password": "hunter2"}
        clouds.write_text(json.dumps({"clouds": {"test": {"auth_type": "v3password", "auth": auth}}}))
        threading.Thread(target=server.serve_forever).start()
        try:
            with pytest.raises(OperatorError, match=r"Cannot log in.*401.*edpm_cloud"):
                sdk.connect("test").services()
        finally:
            server.shutdown()
    assert server.statuses == [500]


@pytest.mark.parametrize(
    ("text", "message"),
    [("clouds:\n  password: 'hunter2", "clouds.yaml"), ("clouds: [hunter2]", "not laid out")],
)
def test_a_bad_clouds_file_is_refused_without_quoting_it(clouds, text, message):
    clouds.write_text(text)
    with pytest.raises(OperatorError, match=message) as raised:
        sdk.connect("test")
    assert "hunter2" not in str(raised.value)
