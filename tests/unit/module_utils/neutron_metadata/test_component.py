import dataclasses
import hmac
import http.server
import socket
import threading

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._neutron_metadata.component import Agent

from tests.support import certificates, layouts, optional_roles


class Nova(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        expected = hmac.new(b"right", self.headers["X-Instance-ID"].encode(), "sha256").hexdigest()
        self.send_error(404 if self.headers["X-Instance-ID-Signature"] == expected else 403)


def test_no_file_is_written_unless_nova_takes_the_secret(tmp_path):
    def first_change(secret):
        variables = {"nova_url": f"http://127.0.0.1:{server.server_port}", "shared_secret": secret}
        return next(Agent(layouts.Layout(tmp_path), optional_roles.resolve("neutron_metadata", variables)).plan())

    with http.server.HTTPServer(("127.0.0.1", 0), Nova) as server:
        threading.Thread(target=lambda: [server.handle_request() for _ in range(2)], daemon=True).start()
        assert "/etc/neutron/metadata-edpm.conf" in first_change("right").paths
        with pytest.raises(OperatorError, match="Correct edpm_neutron_metadata_shared_secret"):
            first_change("wrong")
    with pytest.raises(OperatorError, match=r"does not answer .* Correct edpm_neutron_metadata_nova_url"):
        first_change("right")


def test_a_new_ca_bundle_is_tried_although_it_restarts_nothing(tmp_path):
    (bundle := tmp_path / "ca.crt").write_text(certificates.Authority().issue("nova.example.com")["ca.crt"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        variables = {"nova_url": f"https://127.0.0.1:{closed.getsockname()[1]}", "ca_bundle": str(bundle)}
        wanted = optional_roles.resolve("neutron_metadata", variables)
        wanted = dataclasses.replace(wanted, files=[file for file in wanted.files if not file.notify])
        with pytest.raises(OperatorError, match="or edpm_neutron_metadata_ca_bundle"):
            next(Agent(layouts.Layout(tmp_path), wanted).plan())


def test_an_agent_in_a_container_is_an_obstacle_and_the_packaged_one_is_not(tmp_path):
    host, wanted = layouts.Layout(tmp_path), optional_roles.resolve("neutron_metadata", {})
    host.start("neutron-ovn-metadata-agent", name="neutron-ovn-met")
    assert list(Agent(host, wanted).obstacles()) == []
    host.start("neutron-ovn-metadata-agent", "theirs.service", "neutron-ovn-met", {"/etc/hosts": ""}, pid=701)
    assert "Another agent serves metadata here (theirs.service)" in next(Agent(host, wanted).obstacles())
