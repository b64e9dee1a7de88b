"""Which of a peer's addresses is named when SSH fails."""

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
