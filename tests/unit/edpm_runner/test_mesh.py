import json
from pathlib import Path

import pytest

from edpm_runner.errors import RunnerError
from edpm_runner.ledger import Ledger
from edpm_runner.mesh import tickets
from edpm_runner.mesh.cargo import Cargo
from edpm_runner.mesh.link import Mesh
from edpm_runner.model import HostReport, Result
from edpm_runner.playbooks import Playbook

ROLE = "edpm_libvirt"
EXPECTED = {"place": "here", "sent": {"a": "job-a", "b": "job-b"}, "recorded": {"a": "state-a", "b": "state-b"}}


def ledger_after(digests):
    ledger = Ledger(Playbook("libvirt", roles=(ROLE,)), {"h": HostReport(Result.PENDING, roles=[ROLE])})
    applying = {"event": "applying", "host": "h", "role": ROLE, "place": "job", "digests": digests, "whole": True}
    for entry in (applying, {"event": "complete", "host": "h", "whole": True}):
        for translated in Cargo(b"", {"h": {ROLE: EXPECTED}}).translated(entry):
            ledger.read_journal(translated)
    return ledger


def test_a_role_that_got_what_was_sent_is_recorded_under_the_states_key():
    record = ledger_after(EXPECTED["sent"]).earned("h", {}, "run")[ROLE]
    assert (record.digests, record.place) == (EXPECTED["recorded"], "here")


@pytest.mark.parametrize("digests", [{"a": "job-a", "b": "other"}, {"a": "job-a"}, {**EXPECTED["sent"], "c": "job-c"}])
def test_a_role_that_got_anything_else_earns_no_record_and_loses_the_old_one(digests):
    ledger = ledger_after(digests)
    assert ledger.earned("h", {}, "run") == {}
    assert ledger.unrecorded("h")
    assert not ledger.untouched("h", ROLE)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("TLS", "", "must use TLS"),
        ("TLS", "two words", "must use TLS"),
        ("SOCKET", "tcp://controller.example.com:27199", "Unix socket"),
        ("TIMEOUT", "5", "15 or more"),
        ("TIMEOUT", "1m", "15 or more"),
    ],
)
def test_bad_settings_are_named(name, value, message):
    with pytest.raises(RunnerError, match=message):
        Mesh.from_environment({f"EDPM_RUNNER_MESH_{name}": value}, Path("/"))


def test_a_ticket_stays_until_its_node_confirms(tmp_path):
    ticket = tickets.Ticket("run", "site-a", "unit", ["h"], Mesh(str(tmp_path / "absent"), "edpm", 15))
    ticket.save(folder := tmp_path / "mesh")
    assert tickets.clear_all(folder, [ticket]) == [ticket]
    assert list(tickets.load(folder)) == [ticket]


@pytest.mark.parametrize(
    ("text", "message"), [("", "damaged"), (json.dumps({"format": 1}), "damaged"), (json.dumps({"format": 2}), "newer")]
)
def test_a_ticket_that_cannot_be_read_is_never_passed_over(tmp_path, text, message):
    (tmp_path / "run-unit.json").write_text(text)
    with pytest.raises(RunnerError, match=message):
        list(tickets.load(tmp_path))
