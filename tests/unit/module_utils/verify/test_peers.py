"""Which of a peer's addresses is named when SSH fails."""

from unittest import mock

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._verify import peers


@pytest.mark.parametrize(
    ("failing", "expected"),
    [
        ((), []),
        (
            ("b.example.com",),
            ["The migration of an instance whose image has left Glance cannot reach b at b.example.com"],
        ),
        (("192.0.2.2", "b.example.com"), ["Cold migration cannot reach b at 192.0.2.2"]),
    ],
)
def test_the_name_is_tried_once_the_address_works(monkeypatch, failing, expected):
    monkeypatch.setattr(peers, "_ssh_failure", lambda address, *_: "refused" * (address in failing))
    findings = peers.try_all(None, [peers.Probe("b", "ssh", "192.0.2.2", "/instances", "b.example.com")], 60)
    assert [finding.problem.removesuffix(": refused.") for finding in findings] == expected


@pytest.mark.parametrize(
    ("error", "causes"),
    [
        (ConnectionRefusedError(111, "Connection refused"), []),
        (OSError(113, "No route to host"), ["No route to host"]),
        (TimeoutError(), ["no answer came in 5 s"]),
    ],
)
def test_a_migration_port_that_a_firewall_shuts_is_found(monkeypatch, error, causes):
    monkeypatch.setattr(peers, "failure", lambda *_: "")
    monkeypatch.setattr(peers.socket, "create_connection", mock.Mock(side_effect=error))
    probe = peers.Probe("b", "libvirt", "qemu+tls://b.example.com/system", memory=("b.example.com", 61215))
    expected = [f"Live migration cannot reach b at b.example.com, port 61215: {cause}." for cause in causes]
    assert [finding.problem for finding in peers.try_all(None, [probe], 5)] == expected
